#include "vocabulary/table_reader.h"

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
