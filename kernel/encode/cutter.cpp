#include "encode/cutter.h"

#include <bit>
#include <functional>
#include <optional>

namespace tomak {
namespace {

constexpr size_t kMargin = simd::Window::kMargin, kLetter = CharRules::kLetter;
// A part that the model is unsure of is encoded again with the start of its word, and runs of one sign often make it
// unsure. So an inner cut in ASCII needs another kind of cut within this many bytes before it.
constexpr size_t kAsciiReach = 32;

constexpr bool is_printed(u8 byte) { return '!' <= byte && byte <= '~'; }

// The places where a letter, a digit and a sign meet.
constexpr simd::CutRules kChangesOfKind = [] {
    simd::CutRules rules{};
    for (u8 c = '!'; c <= '~'; ++c) {
        rules.ending[c] = 'a' <= (c | 32) && (c | 32) <= 'z' ? 1 : '0' <= c && c <= '9' ? 2 : 4;
        rules.starting[c] = ~rules.ending[c];
    }
    return rules;
}();

// `before` are the rules of the character before the text.
void classify(const u8* text, size_t size, const simd::CutRules& rules, u8 before, simd::Window& window) {
    simd::loops().classify(text, size, rules, window);
    window.ending[kMargin - 1] = before;
    u8* kinds = window.kinds + kMargin;
    kinds[-2] = kinds[-1] = kinds[size] = kinds[size + 1] = 0;
    if (size % 64) window.leads[size / 64] &= (u64{1} << size % 64) - 1;
}

PlaceSet find_cuts(const simd::Window& window, size_t size, const simd::CutRules& rules) {
    PlaceSet cuts;
    simd::loops().find_cuts(window, size, rules, cuts);
    cuts.trim(size);
    return cuts;
}

// Takes back the cuts of each run that is only part of a word, or may have over InnerCuts::kLongestRun letters.
void keep_whole_words(Runs& runs, const PlaceSet& word_edges, size_t size) {
    static_assert(Model::InnerCuts::kLongestRun * kLetter >= 2 * 64);
    const u64* inside = runs.inside.words;
    for (size_t word = 0; word <= size / 64; ++word) {
        u64 open = ~inside[word] & ~word_edges.words[word];
        u64 starts = inside[word] >> kLetter | (word < size / 64 ? inside[word + 1] << (64 - kLetter) : 0);
        u64 ends = inside[word] << kLetter | (word ? inside[word - 1] >> (64 - kLetter) : 0);
        for (starts &= open; starts; starts &= starts - 1)
            runs.take_back(64 * word + std::countr_zero(starts) + kLetter, kLetter);
        for (ends &= open; ends; ends &= ends - 1) runs.take_back(64 * word + std::countr_zero(ends) - kLetter);
        if (word_edges.words[word] || !inside[word]) continue;
        for (int step : {-int(kLetter), int(kLetter)}) runs.take_back(64 * word + std::countr_zero(inside[word]), step);
    }
}

}  // namespace

Cutter::Cutter(CodeTable table, std::span<const u8> kinds, std::span<const u8> context) : rules_(std::move(table)) {
    require(
        kinds.size() == sizeof ascii_.kinds && std::ranges::max(kinds) < 16 && context.size() == sizeof ascii_.context,
        "the rules on context have the wrong shape");
    for (char32_t c = 0; c < 128; ++c)
        ascii_.ending[c] = rules_.table[c], ascii_.starting[c] = rules_.table[c] >> CharRules::kStartingShift;
    std::memcpy(ascii_.kinds, kinds.data(), kinds.size());
    std::memcpy(ascii_.context, context.data(), context.size());
}

void Cutter::allow_inner_cuts(const Model& model, Model::InnerCuts allowed) {
    if (!rules_.scripts) return;
    model_ = &model, allowed_ = allowed;
    auto is_in_script = [&](size_t c) { return rules_.table[c] >> CharRules::kScriptShift & CharRules::kAsciiScript; };
    for (size_t first = 0; allowed.ascii && first < 128; ++first)
        for (size_t second = 0; is_in_script(first) && second < 128; ++second)
            if (is_in_script(second) && !(*allowed.ascii)[first][second])
                has_ascii_cuts_ = ascii_parts_[first][second] = true;
}

// Among the first `size` bytes of the rest of a segment, which hold no spoiler. The first word began `before` them.
void Cutter::add_ascii_cuts(std::span<const u8> text, size_t size, size_t before, const PlaceSet& outer,
                            PlaceSet& inner) const {
    if (size < text.size())  // what ends the last run is out of sight
        while (size && is_printed(text[size - 1])) --size;
    simd::Window window;
    classify(text.data(), size, kChangesOfKind, 0, window);
    PlaceSet changes = find_cuts(window, size, kChangesOfKind);
    u64 reached = before <= kAsciiReach ? (u64{1} << kAsciiReach) - 1 : 0;  // from before this word of bits
    for (size_t word = 0; word < PlaceSet::words_for(size); ++word) {
        u64 near = outer.words[word], beyond = near >> (64 - kAsciiReach);
        for (size_t step = 1; step < kAsciiReach; step *= 2) near |= near << step, beyond |= beyond >> step;
        changes.words[word] &= (near | std::exchange(reached, beyond)) & ~outer.words[word];
    }
    u32 places[kWindow + simd::kOverrun];
    for (u32 at : std::span(places, simd::loops().list(changes, nullptr, size, 0, places)))
        inner.add(at, ascii_parts_[text[at - 1]][text[at]]);
}

u32* Cutter::list(std::span<const u8> segment, size_t begin, size_t end, Progress& progress, u32* out) const {
    std::span<const u8> text = segment.subspan(begin);
    size_t size = end - begin, before = begin - progress.word_start;
    const Model* model = progress.inner == Inner::kNone ? nullptr : model_;
    simd::Window window;
    classify(text.data(), size, ascii_, progress.before, window);
    bool cuts_ascii = model && has_ascii_cuts_;
    std::optional<Runs> runs;
    if (std::any_of(window.leads, window.leads + PlaceSet::words_for(size), std::identity())) {
        classify_beyond_ascii(rules_, text, size, model, allowed_.whole_runs, window, runs.emplace());
        cuts_ascii &= !(runs->all_rules >> CharRules::kSpoilerShift & CharRules::kAsciiScript);
    }
    progress.before = window.ending[kMargin + size - 1];
    PlaceSet cuts = find_cuts(window, size, ascii_);
    if (size_t last = cuts.last(size); last < size) progress.word_start = begin + last;
    if (!cuts_ascii && !(runs && runs->has_any)) return simd::loops().list(cuts, nullptr, size, begin, out);

    PlaceSet& inner = (runs ? *runs : runs.emplace()).cuts;
    if (allowed_.whole_runs) {
        PlaceSet word_edges = cuts;
        word_edges.add(0, begin == 0), word_edges.add(size, end == segment.size());
        keep_whole_words(*runs, word_edges, size);
    }
    if (cuts_ascii) add_ascii_cuts(text, size, before, cuts, inner);
    // Only the first word can be longer than a window.
    if (before + size > allowed_.reach)
        for (size_t at = allowed_.reach - std::min(before, allowed_.reach), stop = cuts.first(size); at < stop; ++at)
            inner.remove(at);

    for (size_t word = 0; word < PlaceSet::words_for(size); ++word) cuts.words[word] |= inner.words[word];
    progress.marked |= progress.inner == Inner::kMarked;
    return simd::loops().list(cuts, progress.inner == Inner::kMarked ? &inner : nullptr, size, begin, out);
}

}  // namespace tomak
