#include "vocabulary/table_reader.h"

#include <cmath>

#include "base/json_scanner.h"

namespace tomak {
namespace {

using json::expect, json::Scanner, json::Unusual;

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

// A merge is two tokens in a list, or in one string with one space between them. Writes them end to end, and
// returns both their ends. They are valid UTF-8 if the vocabulary has them.
std::pair<char*, char*> read_merge(Scanner& json, char* to) {
    if (json.takes('[')) {
        char* middle = json.copy_string(to);
        expect(json.takes(','));
        char* end = json.copy_string(middle);
        expect(json.takes(']'));
        return {middle, end};
    }
    std::string_view both(to, json.copy_string(to));
    size_t middle = both.find(' ');
    expect(middle != both.npos && middle == both.rfind(' ') && !both.starts_with("#version"));
    return {to + middle, std::copy(to + middle + 1, to + both.size(), to + middle)};
}

Buffer<u32> read_merges(Scanner& json, const Vocabulary& vocabulary, size_t json_size) {
    constexpr size_t kAtOnce = 4096;
    Buffer<u32> merges;
    Buffer<char> text;
    char *start = text.room(json_size + 16), *to = start;
    std::vector<std::string_view> tokens;
    auto look_up = [&] {
        vocabulary.find_all(tokens, merges.room(tokens.size()));
        expect(std::count(merges.end(), merges.end() + tokens.size(), kNone) == 0);
        merges.resize(merges.size() + tokens.size());
        tokens.clear(), to = start;
    };
    json.for_each('[', ']', [&] {
        auto [middle, end] = read_merge(json, to);
        tokens.emplace_back(to, middle), tokens.emplace_back(middle, end), tokens.emplace_back(to, end);
        to = end;
        if (size_t(to - start) >= kAtOnce) look_up();
    });
    look_up();
    return merges;
}

}  // namespace

Buffer<double> round_twice(std::span<const double> numbers) {
    std::array<double, 309> powers_of_ten;  // all that are finite
    for (size_t n = 0; n < powers_of_ten.size(); ++n) powers_of_ten[n] = std::pow(10.0, n);
    Buffer<double> results;
    for (double number : numbers) {
        char text[40];
        char* end = std::to_chars(text, text + sizeof text, number, std::chars_format::scientific).ptr;
        char* mark = std::find(text, end, 'e');
        u64 digits = 0;
        int exponent = 0;
        if (mark != end) std::from_chars(mark + 1 + (mark[1] == '+'), end, exponent);
        for (char* at = text; at < mark; ++at)
            if (*at >= '0' && *at <= '9') digits = digits * 10 + (*at - '0'), --exponent;
        size_t places = std::abs(++exponent);
        if (mark != end && places < powers_of_ten.size())
            number =
                std::copysign(exponent < 0 ? digits / powers_of_ten[places] : digits * powers_of_ten[places], number);
        results.push(number);
    }
    return results;
}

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
                tables.merges = read_merges(json, tables.vocabulary, text.size());
                leave_out(start, "[]");
            } else {
                json.skip_value();
            }
        });
    });
    expect(has_vocabulary);
    if (tables.scores) tables.rounded_scores = round_twice(*tables.scores);
    tables.rest.append(copied, text.data() + text.size());
    return tables;
} catch (const Unusual&) {
    return std::nullopt;
}

}  // namespace tomak
