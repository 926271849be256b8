#include "encode/cutter.h"

#include <bit>

namespace tomak {
namespace {

constexpr size_t kMargin = simd::Window::kMargin;
constexpr size_t kLetter = 3;  // the bytes of each character of the scripts
constexpr size_t kLongestPeek = 256 * kLetter;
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

}  // namespace

void Cutter::allow_ascii_cuts(const SpannedAscii& spanned) {
    for (size_t first = 0; first < 128; ++first)
        for (size_t second = 0; second < 128; ++second)
            if ((pairs_[first] & pairs_[second]) >> kScriptShift & kAsciiScript && !spanned[first][second])
                has_ascii_cuts_ = ascii_parts_[first][second] = true;
}

// Among the first `size` bytes of the rest of a segment, which hold no spoiler. The first word began `before` them.
inline void Cutter::add_ascii_cuts(std::span<const u8> text, size_t size, size_t before, simd::Window& window,
                                   u8* inner) const {
    if (size < text.size())  // what ends the last run is out of sight
        while (size && is_printed(text[size - 1])) --size;
    simd::Window changes;
    u32 places[kWindow + simd::kOverrun];
    classify(text.data(), size, kChangesOfKind, 0, changes);
    u32 *end = simd::loops().list_cuts(changes, size, kChangesOfKind, 0, places), *kept = places;

    u8 *ending = window.ending + kMargin - 1, *starting = window.starting + kMargin;  // by the byte after a place
    for (u32 at : std::span(places, end)) {
        u64 is_in_reach = 0;
        for (size_t from = std::max<size_t>(at, kAsciiReach) - kAsciiReach, step = 0; step < kAsciiReach; step += 8)
            is_in_reach |=
                load<u64>(ending + from + step) & load<u64>(starting + from + step) & ~load<u64>(inner + from + step);
        if (at < kAsciiReach) is_in_reach = before <= kAsciiReach;
        *kept = at;
        kept += (is_in_reach != 0) & ascii_parts_[text[at - 1]][text[at]] & !(ending[at] & starting[at]);
    }
    for (u32 at : std::span(places, kept)) inner[at] = 1, ending[at] |= 1, starting[at] |= 1;
}

// Classifies the characters beyond ASCII, among the first `size` bytes of the rest of a segment. With `has_inner`,
// `inner` says for each of those bytes whether an inner cut comes before it.
inline Cutter::Rest Cutter::classify_the_rest(std::span<const u8> text, size_t size, const Model* model,
                                              simd::Window& window, u8* inner) const {
    // Copies, which the writes of bytes cannot change.
    const CodeTable::View table = pairs_.view();
    const u32 scripts = model ? 0xFF << kScriptShift : 0;
    const bool may_spoil = spoiled_;
    SpannedPairs::View spanned{};

    u8 *ending = window.ending + kMargin, *starting = window.starting + kMargin;
    size_t last_end = SIZE_MAX;
    u32 last = 0, last_rules = 0, all_rules = 0;
    for (size_t block = 0; block < size; block += 64)
        for (u64 bits = window.leads[block / 64]; bits; bits &= bits - 1) {
            size_t start = block + std::countr_zero(bits);
            const u8* next = text.data() + start;
            u32 c = utf8::read(next), rules = table[c], before = last_rules & -u32{start == last_end};
            ending[next - text.data() - 1] = rules, all_rules |= rules;
            if (may_spoil && u8(rules >> kSpoilerShift & before >> kScriptShift)) [[unlikely]]
                take_back(text.data(), start - kLetter, window, inner);
            // From the first letter on, other characters take the same way: a branch on them would be a coin toss.
            if (!spanned) {
                starting[start] = rules >> 8;
                if (!(rules & scripts)) continue;
                spanned = model->spanned_pairs().view(), std::fill_n(inner, size, 0);
            }
            bool cuts = bool(before & rules & scripts) & !u8(before & rules >> 8) & !spanned.may_span(last, u16(c));
            inner[start] = cuts, ending[start - 1] |= cuts, starting[start] = rules >> 8 | cuts;
            last = u16(c), last_rules = rules, last_end = next - text.data();
            if (may_spoil && u8(ascii_spoilers_[*next] & rules >> kScriptShift) && last_end < text.size()) [[unlikely]]
                take_back(text.data(), start, window, inner);
        }
    if (last_end == size && !is_sound_to_its_end(text, size, last_rules >> kScriptShift))
        take_back(text.data(), size - kLetter, window, inner);
    return {bool(spanned), all_rules};
}

// Removes the inner cuts of the run whose last letter begins at `last`.
[[gnu::noinline]] void Cutter::take_back(const u8* text, size_t last, simd::Window& window, u8* inner) const {
    auto script_at = [&](const u8* at) {
        return utf8::is_continuation(*at) ? 0 : u8(pairs_[utf8::read(at)] >> kScriptShift);
    };
    for (size_t at = last; at >= kLetter && script_at(text + at - kLetter) == script_at(text + last); at -= kLetter)
        if (std::exchange(inner[at], 0)) window.starting[kMargin + at] = 0;
}

// Whether a run that has come up to `start` ends in sight, and not at a character that spoils it.
bool Cutter::is_sound_to_its_end(std::span<const u8> text, size_t start, u8 script) const {
    if (!(spoiled_ & script)) return true;
    for (const u8 *at = text.data() + start, *end = text.data() + text.size(); at < end;) {
        if (size_t(at - text.data()) > start + kLongestPeek) return false;
        u32 rules = pairs_[utf8::read(at)];
        if (u8(rules >> kScriptShift) != script) return !(rules >> kSpoilerShift & script);
    }
    return true;
}

u32* Cutter::list(std::span<const u8> segment, size_t begin, size_t end, Progress& progress, u32* out) const {
    simd::Window window;
    size_t size = end - begin;
    classify(segment.data() + begin, size, ascii_, progress.before, window);

    u8 inner[kWindow];
    bool has_inner = simd::tuned([&] {
        Rest rest = classify_the_rest(segment.subspan(begin), size, progress.model, window, inner);
        if (!progress.model || !has_ascii_cuts_ || rest.rules >> kSpoilerShift & kAsciiScript) return rest.has_inner;
        if (!rest.has_inner) std::fill_n(inner, size, 0);
        add_ascii_cuts(segment.subspan(begin), size, begin - progress.word_start, window, inner);
        return true;
    });
    progress.before = window.ending[kMargin + size - 1];
    u32* last = simd::loops().list_cuts(window, size, ascii_, begin, out);
    if (!has_inner || !progress.marks) {
        if (last > out) progress.word_start = last[-1];
        return last;
    }

    progress.marked = true;
    for (u32& cut : std::span(out, last)) cut |= kInner * inner[cut - begin];
    u32 word_start = progress.word_start;
    if (size_t reach = progress.model->inner_cuts().reach; end - word_start > reach)
        last = std::remove_if(out, last, [&](u32 cut) {
            word_start = cut & kInner ? word_start : cut;
            return (cut & ~kInner) - word_start > reach;
        });
    const u32* found = last;
    while (found > out && found[-1] & kInner) --found;
    if (found > out) progress.word_start = found[-1];
    return last;
}

}  // namespace tomak
