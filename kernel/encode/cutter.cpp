#include "encode/cutter.h"

#include <bit>

namespace tomak {
namespace {

constexpr size_t kMargin = simd::Window::kMargin;
constexpr size_t kLetter = 3;  // the bytes of each character of the scripts
constexpr size_t kLongestPeek = 256 * kLetter;

}  // namespace

// Classifies the characters beyond ASCII, among the first `size` bytes of the rest of a segment. If it returns true,
// `inner` says for each of those bytes whether an inner cut comes before it.
inline bool Cutter::classify_the_rest(std::span<const u8> text, size_t size, const Model* model, simd::Window& window,
                                      u8* inner) const {
    // Copies, which the writes of bytes cannot change.
    const CodeTable::View table = pairs_.view();
    const u32 scripts = model ? 0xFF << kScriptShift : 0;
    const bool may_spoil = spoiled_;
    SpannedPairs::View spanned{};

    u8 *ending = window.ending + kMargin, *starting = window.starting + kMargin;
    size_t last_end = SIZE_MAX;
    u32 last = 0, last_rules = 0;
    for (size_t block = 0; block < size; block += 64)
        for (u64 bits = window.leads[block / 64]; bits; bits &= bits - 1) {
            size_t start = block + std::countr_zero(bits);
            const u8* next = text.data() + start;
            u32 c = utf8::read(next), rules = table[c], before = last_rules & -u32{start == last_end};
            ending[next - text.data() - 1] = rules;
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
    return bool(spanned);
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
    const simd::Loops& loops = simd::loops();
    simd::Window window;
    u8* kinds = window.kinds + kMargin;
    size_t size = end - begin;
    loops.classify(segment.data() + begin, size, ascii_, window);
    window.ending[kMargin - 1] = progress.before;
    kinds[-2] = kinds[-1] = kinds[size] = kinds[size + 1] = 0;
    if (size % 64) window.leads[size / 64] &= (u64{1} << size % 64) - 1;

    u8 inner[kWindow];
    bool has_inner =
        simd::tuned([&] { return classify_the_rest(segment.subspan(begin), size, progress.model, window, inner); });
    progress.before = window.ending[kMargin + size - 1];
    u32* last = loops.list_cuts(window, size, ascii_, begin, out);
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
