// Writes a model's tables as compact JSON with sorted keys, byte for byte as msgspec would. A corpus is marked with a
// hash of that, and Python takes longer over it than the kernel does over 100 MB of text.
#pragma once

#include "vocabulary/vocabulary.h"

namespace tomak {

class TableWriter {
  public:
    // Its tokens and its ids are unique.
    explicit TableWriter(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {}

    std::string vocab() {
        std::vector<std::pair<u64, u32>> entries;  // each token's first bytes, which mostly settle the order
        for (u32 entry = 0; entry < vocabulary_.size(); ++entry) {
            u64 start = 0;
            std::string_view token = vocabulary_.token_at(entry);
            for (size_t at = 0; at < 8; ++at) start = start << 8 | (at < token.size() ? u8(token[at]) : 0);
            entries.emplace_back(start, entry);
        }
        std::ranges::sort(entries, [&](auto a, auto b) {
            return a.first != b.first ? a.first < b.first
                                      : vocabulary_.token_at(a.second) < vocabulary_.token_at(b.second);
        });
        for (auto [_, entry] : entries)
            write(vocabulary_.token_at(entry)), json_ += ':', json_ += std::to_string(vocabulary_.id_at(entry)),
                json_ += ',';
        return enclosed('{', '}');
    }

    // `merges` has a left, a right and a resulting id for each.
    std::string merges(std::span<const u32> merges) {
        for (size_t at = 0; at + 2 < merges.size(); at += 3)
            if (auto left = vocabulary_.token(merges[at]), right = vocabulary_.token(merges[at + 1]); left && right)
                json_ += '[', write(*left), json_ += ',', write(*right), json_ += "],";
        return enclosed('[', ']');
    }

    // `scores` has the JSON of each entry's score, with commas between them.
    std::string scored_vocab(std::string_view scores) {
        for (size_t entry = 0; entry < vocabulary_.size(); ++entry) {
            std::string_view score = scores.substr(0, scores.find(','));
            json_ += '[', write(vocabulary_.token_at(entry)), json_ += ',', json_ += score, json_ += "],";
            scores.remove_prefix(std::min(scores.size(), score.size() + 1));
        }
        return enclosed('[', ']');
    }

  private:
    void write(std::string_view token) {
        constexpr std::string_view kMeanings = "\"\\\b\f\n\r\t", kNames = "\"\\bfnrt";
        json_ += '"';
        for (u8 byte : token)
            if (byte >= ' ' && byte != '"' && byte != '\\')
                json_ += byte;
            else if (size_t index = kMeanings.find(byte); index != kMeanings.npos)
                json_ += {'\\', kNames[index]};
            else
                json_ += {'\\', 'u', '0', '0', char('0' + byte / 16), "0123456789abcdef"[byte % 16]};
        json_ += '"';
    }

    std::string enclosed(char open, char close) {
        if (!json_.empty()) json_.pop_back();
        return open + std::move(json_) + close;
    }

    const Vocabulary& vocabulary_;
    std::string json_;
};

}  // namespace tomak
