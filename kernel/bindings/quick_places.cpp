// An Encoding's look-ups between characters, tokens and words. Programs make one for each character or token.
#include "base/flat_map.h"
#include "bindings/numbers.h"
#include "bindings/shortcut.h"

namespace tomak::bindings {
namespace {

using Range = std::pair<u32, u32>;

class Places {
  public:
    Places(std::vector<Range> offsets, std::vector<std::optional<u32>> words,
           std::vector<std::pair<u32, Range>> sequences)
        : offsets_(std::move(offsets)), words_(std::move(words)), sequences_(std::move(sequences)) {
        require(offsets_.size() == words_.size(), "every token needs a word");
        std::vector<FlatMap::Entry> firsts, lasts;
        for (u32 token = 0; token < words_.size(); ++token) {
            if (!words_[token]) continue;
            if (!token || words_[token - 1] != words_[token])
                firsts.push_back({*words_[token], token}), lasts.push_back(firsts.back());
            lasts.back().value = token;
        }
        std::ranges::reverse(firsts);
        first_tokens_ = FlatMap(firsts), last_tokens_ = FlatMap(lasts);
        for (auto [id, range] : sequences_)
            require(range.first <= range.second && range.second <= words_.size(), "a sequence lies outside the tokens");
        for (u32 token = 1; token < offsets_.size(); ++token)
            if (offsets_[token].first < offsets_[token - 1].first ||
                offsets_[token].second < offsets_[token - 1].second)
                steps_back_.push_back(token);
    }

    std::optional<u32> token_to_sequence(u32 token, u32) const {
        for (auto [id, range] : sequences_)
            if (range.first <= token && token < range.second) return id;
        return sequences_.empty() && token < words_.size() ? std::optional(0u) : std::nullopt;
    }
    std::optional<Range> token_to_chars(u32 token, u32) const {
        return token_to_sequence(token, 0) ? std::optional(offsets_[token]) : std::nullopt;
    }
    std::optional<u32> token_to_word(u32 token, u32) const {
        return token_to_sequence(token, 0) ? words_[token] : std::nullopt;
    }
    std::optional<Range> word_to_tokens(u32 word, u32 sequence) const {
        auto [start, stop] = range_of(sequence);
        u32 first = first_tokens_.find(word);
        if (first == kNone) return std::nullopt;
        start = std::max(start, first), stop = std::min(stop, last_tokens_.find(word) + 1);
        while (start < stop && words_[start] != word) ++start;
        while (start < stop && words_[stop - 1] != word) --stop;
        return start < stop ? std::optional(Range{start, stop}) : std::nullopt;
    }
    std::optional<Range> word_to_chars(u32 word, u32 sequence) const {
        std::optional<Range> tokens = word_to_tokens(word, sequence);
        if (!tokens) return std::nullopt;
        return Range{offsets_[tokens->first].first, offsets_[tokens->second - 1].second};
    }
    std::optional<u32> char_to_token(u32 position, u32 sequence) const {
        // Offsets rise between one step back and the next, so each such stretch can be halved.
        auto [start, stop] = range_of(sequence);
        for (auto step = std::ranges::upper_bound(steps_back_, start); start < stop;) {
            u32 end = step == steps_back_.end() ? stop : std::min(*step++, stop);
            const Range* found = offsets_.data() + start;
            for (size_t count = end - start; count > 1; count -= count / 2)  // with no branch to mispredict
                found += count / 2 * (found[count / 2 - 1].second <= position);
            if (found->first <= position && position < found->second) return found - offsets_.data();
            start = end;
        }
        return std::nullopt;
    }
    std::optional<u32> char_to_word(u32 position, u32 sequence) const {
        std::optional<u32> token = char_to_token(position, sequence);
        return token ? token_to_word(*token, 0) : std::nullopt;
    }

  private:
    Range range_of(u32 sequence) const {
        for (auto [id, range] : sequences_)
            if (id == sequence) return range;
        return {0, words_.size()};
    }

    std::vector<Range> offsets_;
    std::vector<std::optional<u32>> words_;
    std::vector<std::pair<u32, Range>> sequences_;
    std::vector<u32> steps_back_;         // the tokens that begin or end before the one before them does
    FlatMap first_tokens_, last_tokens_;  // of each word, in all sequences together
};

PyObject* new_object(u32 number) { return new_int(number); }
PyObject* new_object(Range range) { return new_span({range.first, range.second}); }

// A look-up takes a position and, if it has `most_arguments` for it, a sequence.
template <auto find, size_t most_arguments>
void bind_lookup(nb::class_<Places>& places, const std::string& name) {
    places.def(name.c_str(), find);
    places.def(("quick_" + name).c_str(), [](const Places& self) -> QuickCall {
        return {nb::find(self), [&self](Arguments arguments) -> nb::object {
                    u32 numbers[2] = {};
                    if (arguments.keyword_count() || !arguments.count || arguments.count > most_arguments) return {};
                    for (size_t at = 0; at < arguments.count; ++at)
                        if (!read_small_int(arguments.values[at], numbers[at])) return {};
                    auto found = (self.*find)(numbers[0], numbers[1]);
                    return found ? nb::steal(new_object(*found)) : nb::none();
                }};
    });
}

}  // namespace

void bind_quick_places(nb::module_& module) {
    nb::class_<Places> places(module, "Places");
    places.def(nb::init<std::vector<Range>, std::vector<std::optional<u32>>, std::vector<std::pair<u32, Range>>>());
    bind_lookup<&Places::token_to_sequence, 1>(places, "token_to_sequence");
    bind_lookup<&Places::token_to_chars, 1>(places, "token_to_chars");
    bind_lookup<&Places::token_to_word, 1>(places, "token_to_word");
    bind_lookup<&Places::word_to_tokens, 2>(places, "word_to_tokens");
    bind_lookup<&Places::word_to_chars, 2>(places, "word_to_chars");
    bind_lookup<&Places::char_to_token, 2>(places, "char_to_token");
    bind_lookup<&Places::char_to_word, 2>(places, "char_to_word");
}

}  // namespace tomak::bindings
