#include "encode/beyond_ascii.h"

#include "base/lanes.h"

namespace tomak {
namespace {

constexpr size_t kMargin = simd::Window::kMargin, kLetter = CharRules::kLetter;
constexpr int kStartingShift = CharRules::kStartingShift, kScriptShift = CharRules::kScriptShift,
              kSpoilerShift = CharRules::kSpoilerShift;

struct Job {
    const CharRules& rules;
    std::span<const u8> text;
    size_t size;
    const Model* model;
    bool known_letters;
    simd::Window& window;
    Runs& runs;
};

void one_by_one(Job job) {
    // Copies, which the writes of bytes cannot change.
    const CodeTable::View table = job.rules.table.view();
    const u32 scripts = job.model ? 0xFF << kScriptShift : 0;
    const bool may_spoil = job.rules.spoiled;
    const u8* text = job.text.data();
    SpannedPairs::View spanned{};

    u8 *ending = job.window.ending + kMargin, *starting = job.window.starting + kMargin;
    size_t last_end = SIZE_MAX;
    u32 last = 0, last_rules = 0, all_rules = 0;
    for (size_t word = 0; word < PlaceSet::words_for(job.size); ++word) {
        u64 inside = 0, cuts = 0;
        auto take_back = [&](size_t at) {
            job.runs.add_64(64 * word, std::exchange(inside, 0), std::exchange(cuts, 0));
            job.runs.take_back(at);
        };
        for (u64 bits = job.window.leads[word]; bits; bits &= bits - 1) {
            size_t start = 64 * word + std::countr_zero(bits);
            const u8* next = text + start;
            u32 c = utf8::read(next), rules = table[c], before = last_rules & -u32{start == last_end};
            ending[next - text - 1] = rules, starting[start] = rules >> kStartingShift, all_rules |= rules;
            // From the first letter on, other characters take the same way: a branch on them would be a coin toss.
            if (!spanned) {
                if (!(rules & scripts)) continue;
                spanned = job.model->spanned_pairs().view();
            }
            if (may_spoil && u8(rules >> kSpoilerShift & before >> kScriptShift)) [[unlikely]]
                take_back(start - kLetter);
            bool is_held = spanned.holds_on(last, u16(c));
            u64 is_inside = bool(before & rules & scripts) & !(is_held & job.known_letters);
            u64 is_cut = is_inside & !u8(before & rules >> kStartingShift) & !is_held & !spanned.may_join(last, u16(c));
            inside |= bits & -bits & -is_inside, cuts |= bits & -bits & -is_cut;
            last = u16(c), last_rules = rules, last_end = next - text;
            if (may_spoil && u8(job.rules.ascii_spoilers[*next] & rules >> kScriptShift) && last_end < job.text.size())
                [[unlikely]]
                take_back(start);
        }
        job.runs.add_64(64 * word, inside, cuts);
    }
    job.runs.has_any = bool(spanned), job.runs.all_rules = all_rules;
}

#if defined(__x86_64__)

// Up to 16 characters at once, each in a lane of a vector.
namespace many_at_once {

using namespace lanes;

// Of the wanted lanes, those whose bit is set in a table.
[[TOMAK_AVX512]] __mmask16 bits_at(const void* table, Lanes bit, __mmask16 wanted) {
    return any(gather(table, bit / 32, wanted) >> bit % 32, 1);
}

// The four bytes from each of `leads` on, the first one highest.
[[TOMAK_AVX512]] Lanes spread(__m512i bytes, u64 leads) {
    const auto counting = Bytes(_mm512_loadu_si512(&kCounting));
    __m512i starts = _mm512_maskz_compress_epi8(leads, __m512i(counting));
    Bytes index = Bytes(_mm512_maskz_permutexvar_epi8(-1, __m512i(counting / 4), starts)) + 3 - counting % 4;
    return Lanes(_mm512_maskz_permutexvar_epi8(-1, __m512i(index), bytes));
}

[[TOMAK_AVX512]] Lanes decode(Lanes bytes) {
    Lanes bits = (bytes & 0x3F) | (bytes >> 2 & 0xFC0) | (bytes >> 4 & 0x3F000) | (bytes >> 6 & 0x7C0000);
    return bytes >= 0xF0000000 ? bits & 0x1FFFFF : bytes >= 0xE0000000 ? bits >> 6 : bits >> 12;
}

// Writes the low byte of each lane to the next of `places`.
[[TOMAK_AVX512]] void deal_out(Lanes values, u64 places, u8* to) {
    __m512i bytes = _mm512_zextsi128_si512(_mm512_maskz_cvtepi32_epi8(-1, __m512i(values)));
    _mm512_mask_storeu_epi8(to, places, _mm512_maskz_expand_epi8(places, bytes));
}

// Each lane's left neighbour. `last` holds that of the first, and gets the last of `count` lanes.
[[TOMAK_AVX512]] Lanes shifted(Lanes values, size_t count, Lanes& last) {
    auto before = Lanes(_mm512_maskz_alignr_epi32(-1, __m512i(values), __m512i(last), 15));
    last = Lanes(_mm512_maskz_permutexvar_epi32(-1, _mm512_set1_epi32(count - 1), __m512i(values)));
    return before;
}

[[TOMAK_AVX512, gnu::flatten]] void classify(Job job) {
    constexpr size_t kStride = 60;  // a character that begins within it ends within 64 bytes, and so does its follower
    const CodeTable::View table = job.rules.table.view();
    const u32 scripts = job.model ? 0xFF << kScriptShift : 0;
    SpannedPairs::View spanned{};
    Lanes last{}, last_rules{}, all_rules{};
    for (size_t at = 0, next, last_end = SIZE_MAX; at < job.size; at = next) {
        __m512i bytes = _mm512_loadu_si512(job.text.data() + at);
        u64 leads =
            _bzhi_u64(_mm512_cmpge_epu8_mask(bytes, _mm512_set1_epi8(char(0xC0))), std::min(job.size - at, kStride));
        next = at + kStride;
        if (!leads) continue;
        leads = _pdep_u64(0xFFFF, leads);
        size_t count = std::popcount(leads);
        __mmask16 used = _bzhi_u32(-1, count);
        u64 tails = _mm512_cmplt_epi8_mask(bytes, _mm512_set1_epi8(char(0xC0)));
        u64 lasts = _pdep_u64(used, tails & ~(tails >> 1));
        __mmask16 adjacent = _pext_u64(lasts << 1 | (at == last_end), leads);
        last_end = at + 64 - std::countl_zero(lasts);
        next = std::max(last_end, count < 16 ? next : 0);

        Lanes raw = spread(bytes, leads), c = decode(raw);
        Lanes rules = gather(table.values, gather(table.blocks, c >> 8, used) + (c & 255), used);
        deal_out(rules, lasts, job.window.ending + kMargin + at);
        deal_out(rules >> kStartingShift, leads, job.window.starting + kMargin + at);
        all_rules |= rules;
        if (!spanned) {
            if (!any(rules, scripts)) continue;
            spanned = job.model->spanned_pairs().view();
        }

        Lanes first = shifted(c, count, last), before = shifted(rules, count, last_rules);
        __mmask16 inside = any(before & rules, scripts) & adjacent;
        __mmask16 open = inside & ~any(before & rules >> kStartingShift, 0xFF);
        Lanes middle_bit, last_bit, pair_bit;
        SpannedPairs::find_bits(first, c, middle_bit, last_bit, pair_bit);
        __mmask16 held = bits_at(spanned.masks, middle_bit, inside) | bits_at(spanned.masks, last_bit, inside);
        __mmask16 cuts = open & ~held & ~bits_at(spanned.filter, pair_bit, open);
        job.runs.add_64(at, _pdep_u64(job.known_letters ? inside & ~held : inside, leads), _pdep_u64(cuts, leads));

        if (!job.rules.spoiled) continue;
        u64 spoilers = _pdep_u64(any(rules >> kSpoilerShift & before >> kScriptShift, 0xFF) & adjacent, leads);
        auto followers = Lanes(look_up(job.rules.ascii_spoilers, __m512i(raw)));
        spoilers |= _pdep_u64(any(followers & rules >> kScriptShift, 0xFF), leads) << kLetter;
        for (; spoilers; spoilers &= spoilers - 1)
            if (size_t start = at + std::countr_zero(spoilers); start < job.text.size())
                job.runs.take_back(start - kLetter);
    }
    job.runs.has_any = bool(spanned);
    for (size_t lane = 0; lane < 16; ++lane) job.runs.all_rules |= all_rules[lane];
}

}  // namespace many_at_once

#endif

// Whether a run that has come up to `start` ends in sight, and not at a character that spoils it.
bool is_sound_to_its_end(const CharRules& rules, std::span<const u8> text, size_t start) {
    constexpr size_t kLongestPeek = 256 * kLetter;
    const u8 *at = text.data() + start, *letter = at - kLetter;
    u8 script = rules.table[utf8::read(letter)] >> kScriptShift;
    while (rules.spoiled & script && at < text.data() + text.size()) {
        if (size_t(at - text.data()) > start + kLongestPeek) return false;
        u32 next = rules.table[utf8::read(at)];
        if (u8(next >> kScriptShift) != script) return !(next >> kSpoilerShift & script);
    }
    return true;
}

void classify(Job job) {
#if defined(__x86_64__)
    if (simd::uses_avx512()) {
        size_t count = 0;
        for (u64 leads : std::span(job.window.leads, PlaceSet::words_for(job.size))) count += std::popcount(leads);
        if (count > job.size / 12) return many_at_once::classify(job);
    }
#endif
    one_by_one(job);
}

}  // namespace

void classify_beyond_ascii(const CharRules& rules, std::span<const u8> text, size_t size, const Model* model,
                           bool known_letters, simd::Window& window, Runs& runs) {
    simd::tuned([&] { classify({rules, text, size, model, known_letters, window, runs}); });
    if (size >= kLetter && runs.inside.has(size - kLetter) && !is_sound_to_its_end(rules, text, size))
        runs.take_back(size - kLetter);
}

}  // namespace tomak
