#include "vocabulary/table_reader.h"

#include <bit>
#include <charconv>

#include "base/utf8.h"

namespace tomak {
namespace {

constexpr u64 kEightSpaces = 0x2020202020202020;

struct Unusual {};

void expect(bool condition) {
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
            read_escape(to);
            verbatim = at_;
        }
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
        expect(utf8::is_scalar(c));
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

    void read_escape(std::string& to) {
        constexpr std::string_view kNames = "\"\\/bfnrt", kMeanings = "\"\\/\b\f\n\r\t";
        char name = next();
        if (size_t index = kNames.find(name); index != kNames.npos) return to.push_back(kMeanings[index]);
        expect(name == 'u');
        char32_t c = read_hex();
        if (c >> 10 == 0xD800 >> 10) {
            expect(next() == '\\' && next() == 'u');
            char32_t low = read_hex();
            expect(low >> 10 == 0xDC00 >> 10);
            c = 0x10000 + ((c & 0x3FF) << 10 | (low & 0x3FF));
        }
        append(c, to);
    }

    u32 read_hex() {
        u32 value = 0;
        expect(end_ - at_ >= 4 && std::from_chars(at_, at_ + 4, value, 16).ptr == at_ + 4);
        at_ += 4;
        return value;
    }

    const char *at_, *end_;
};

void read_vocabulary(Scanner& json, Vocabulary& vocabulary) {
    std::string token;
    json.for_each('{', '}', [&] {
        token.clear();
        json.read_string(token);
        expect(json.takes(':'));
        vocabulary.add(token, json.read_id());
    });
    vocabulary.index();
    expect(vocabulary.tokens_are_unique());
}

// Unigram's list of [token, score]. Returns the scores.
Buffer<double> read_scored_vocabulary(Scanner& json, Vocabulary& vocabulary) {
    constexpr size_t kLongestUsual = 1 << 10;  // bytes; Python checks longer tokens against its limit
    Buffer<double> scores;
    std::string token;
    json.for_each('[', ']', [&] {
        token.clear();
        expect(json.takes('['));
        json.read_string(token);
        expect(json.takes(',') && token.size() <= kLongestUsual && scores.size() < kIdLimit);
        vocabulary.add(token, scores.size());
        scores.push(json.read_number());
        expect(json.takes(']'));
    });
    vocabulary.index();
    return scores;
}

// A merge is two tokens in a list, or in one string with one space between them. Returns where they meet.
size_t read_merge(Scanner& json, std::string& both) {
    both.clear();
    if (json.takes('[')) {
        json.read_string(both);
        size_t middle = both.size();
        expect(json.takes(','));
        json.read_string(both);
        expect(json.takes(']'));
        return middle;
    }
    json.read_string(both);
    size_t middle = both.find(' ');
    expect(middle != both.npos && middle == both.rfind(' ') && !both.starts_with("#version"));
    both.erase(middle, 1);
    return middle;
}

Buffer<u32> read_merges(Scanner& json, const Vocabulary& vocabulary) {
    Buffer<u32> merges;
    std::string both, tokens;
    std::vector<u32> found;  // the end of each of `tokens`, and then its id
    auto look_up = [&] {
        vocabulary.find_all(tokens.data(), found);
        expect(std::ranges::count(found, kNone) == 0);
        merges.append(found.data(), found.size());
        tokens.clear(), found.clear();
    };
    json.for_each('[', ']', [&] {
        size_t middle = read_merge(json, both), start = tokens.size();
        (tokens += both) += both;
        for (size_t end : {start + middle, start + both.size(), tokens.size()}) found.push_back(end);
        if (tokens.size() >= 4096) look_up();
    });
    look_up();
    return merges;
}

}  // namespace

std::optional<Tables> read_tables(std::string_view text) try {
    expect(text.size() < (1 << 30));
    Scanner json(text);
    Tables tables;
    const char* copied = text.data();
    auto leave_out = [&](const char* start, const char* empty) {
        tables.rest.append(copied, start).append(empty);
        copied = json.position();
    };
    bool has_model = false, has_vocabulary = false;
    json.for_each('{', '}', [&] {
        if (json.read_key() != "model") return json.skip_value();
        expect(!std::exchange(has_model, true));
        json.for_each('{', '}', [&] {
            std::string key = json.read_key();
            const char* start = json.position();
            if (key == "vocab") {
                expect(!std::exchange(has_vocabulary, true));
                if (json.peek() == '[')
                    tables.scores = read_scored_vocabulary(json, tables.vocabulary);
                else
                    read_vocabulary(json, tables.vocabulary);
                leave_out(start, "{}");
            } else if (key == "merges") {
                expect(has_vocabulary && !tables.merges && !tables.scores);
                tables.merges = read_merges(json, tables.vocabulary);
                leave_out(start, "[]");
            } else {
                json.skip_value();
            }
        });
    });
    expect(has_vocabulary);
    tables.rest.append(copied, text.data() + text.size());
    return tables;
} catch (const Unusual&) {
    return std::nullopt;
}

}  // namespace tomak
