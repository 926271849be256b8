// Reads the JSON that tools usually write. Anything else throws Unusual, and is left to a parser in Python.
#pragma once

#include <bit>
#include <charconv>
#include <string>
#include <utility>

#include "base/json_escapes.h"
#include "base/utf8.h"

namespace tomak::json {

constexpr u64 kEightSpaces = 0x2020202020202020;

struct Unusual {};

inline void expect(bool condition) {
    if (!condition) throw Unusual();
}

class Scanner {
  public:
    explicit Scanner(std::string_view json) : at_(json.data()), end_(at_ + json.size()) {}

    const char* position() const { return at_; }

    char peek() {
        const char* at = at_;
        while (at < end_ && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
            if (++at; end_ - at >= 8) at += std::countr_zero(load<u64>(at) ^ kEightSpaces) / 8;  // indentation
        expect(at < end_);
        return *(at_ = at);
    }
    bool takes(char c) { return peek() == c && ++at_; }

    // Calls item() at each member of an object, or each item of an array.
    template <class Item>
    void for_each(char open, char close, Item item) {
        expect(takes(open));
        if (takes(close)) return;
        do item();
        while (takes(','));
        expect(takes(close));
    }

    void read_string(std::string& to) {
        expect(takes('"'));
        for (const char* verbatim = at_;;) {
            u8 byte = next();
            expect(byte >= ' ');
            if (byte >= 0x80) check_character(byte);
            if (byte != '"' && byte != '\\') continue;
            to.append(verbatim, at_ - 1 - verbatim);
            if (byte == '"') return;
            append(read_escape(), to);
            verbatim = at_;
        }
    }

    // Quicker, but does not check the UTF-8. `to` has room for the rest of the JSON. Returns its new end.
    char* copy_string(char* to) {
        expect(takes('"'));
        for (;;) {
            while (end_ - at_ >= 16) {
                std::memcpy(to, at_, 16);
                auto [low, high] = marks_in(at_);
                if (size_t plain = low ? std::countr_zero(low) / 8 : 8 + std::countr_zero(high) / 8; low | high) {
                    at_ += plain, to += plain;
                    break;
                }
                at_ += 16, to += 16;
            }
            char c = next();
            if (c == '"') return to;
            expect(u8(c) >= ' ');
            if (c != '\\') {
                *to++ = c;
            } else if (at_ < end_ && kMeanings[u8(*at_)]) {
                *to++ = kMeanings[u8(*at_++)];
                to = copy_with_escapes(at_, end_, to);
            } else {
                to = reinterpret_cast<char*>(utf8::write(reinterpret_cast<u8*>(to), read_escape()));
            }
        }
    }

    // Passes over a value, and checks all of it.
    void check_value(int levels_left = 32) {
        expect(levels_left);
        std::string text;
        switch (peek()) {
            case '"':
                return read_string(text);
            case '{':
                return for_each('{', '}', [&] { read_key(), check_value(levels_left - 1); });
            case '[':
                return for_each('[', ']', [&] { check_value(levels_left - 1); });
        }
        for (std::string_view word : {"true", "false", "null"})
            if (std::string_view(at_, end_).starts_with(word)) return void(at_ += word.size());
        read_number();
    }

    bool is_at_end() const {
        return std::string_view(at_, end_).find_first_not_of(" \t\r\n") == std::string_view::npos;
    }

    std::string read_key() {
        std::string key;
        read_string(key);
        expect(takes(':'));
        return key;
    }

    u32 read_id() {
        u32 id = kIdLimit;
        bool zero = peek() == '0';
        const char* start = at_;
        at_ = std::from_chars(start, end_, id).ptr;
        expect(id < kIdLimit && (!zero || at_ == start + 1));
        return id;
    }

    // from_chars takes more than JSON does. This leaves out "-0" too, which parsers read as either zero.
    double read_number() {
        peek();
        const char* start = at_;
        at_ += *at_ == '-';
        bool zero = at_ < end_ && *at_ == '0';
        expect(skip_digits() == 1 || !zero);
        if (skips('.'))
            skip_digits();
        else
            expect(!zero || *start != '-');
        if (skips('e') || skips('E')) skips('-') || skips('+'), skip_digits();
        double number = 0;
#if defined(__cpp_lib_to_chars)
        expect(std::from_chars(start, at_, number).ec == std::errc{});
#else
        expect(false);  // older versions of libc++ read only whole numbers
#endif
        return number;
    }

    // Checks only as much as it takes to find the value's end.
    void skip_value() {
        for (size_t depth = 0;;) {
            char c = peek();
            if (!depth && (c == ',' || c == '}' || c == ']')) return;
            depth += (c == '{' || c == '[') - (c == '}' || c == ']');
            if (next() == '"') skip_rest_of_string();
        }
    }

  private:
    char next() {
        expect(at_ < end_);
        return *at_++;
    }

    void skip_rest_of_string() {
        for (bool escaped = true; escaped;) {
            auto* quote = static_cast<const char*>(std::memchr(at_, '"', end_ - at_));
            expect(quote);
            escaped = false;
            for (const char* at = quote; at > at_ && *--at == '\\';) escaped = !escaped;
            at_ = quote + 1;
        }
    }

    bool skips(char c) { return at_ < end_ && *at_ == c && ++at_; }

    size_t skip_digits() {
        const char* start = at_;
        while (at_ < end_ && *at_ >= '0' && *at_ <= '9') ++at_;
        expect(at_ > start);
        return at_ - start;
    }

    static void append(char32_t c, std::string& to) {
        for (u8 bytes[4], *at = bytes, *end = utf8::write(bytes, c); at < end; ++at) to.push_back(*at);
    }

    void check_character(u8 lead) {
        int length = std::countl_one(lead);
        expect(length >= 2 && length <= 4);
        char32_t c = lead & 0x7F >> length;
        for (int i = 1; i < length; ++i) {
            u8 byte = next();
            expect(utf8::is_continuation(byte));
            c = c << 6 | (byte & 0x3F);
        }
        expect(utf8::length(c) == length && utf8::is_scalar(c));
    }

    char32_t read_escape() {
        if (u8 name = next(); name != 'u') {
            expect(kMeanings[name]);
            return kMeanings[name];
        }
        char32_t c = read_hex();
        if (c >> 10 == 0xD800 >> 10) {
            expect(next() == '\\' && next() == 'u');
            char32_t low = read_hex();
            expect(low >> 10 == 0xDC00 >> 10);
            c = 0x10000 + ((c & 0x3FF) << 10 | (low & 0x3FF));
        }
        expect(utf8::is_scalar(c));
        return c;
    }

    u32 read_hex() {
        expect(end_ - at_ >= 4);
        u32 value = 0;
        bool valid = true;
        for (u8 digit : std::string_view(std::exchange(at_, at_ + 4), 4)) {
            valid &= (u8(digit - '0') < 10) | (u8((digit | 32) - 'a') < 6);
            value = value << 4 | ((digit & 15) + 9 * (digit >> 6));
        }
        expect(valid);
        return value;
    }

    const char *at_, *end_;
};

}  // namespace tomak::json
