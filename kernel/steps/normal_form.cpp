// NFC, NFD, NFKC and NFKD: decompose, sort the marks, and compose if there are compositions.
#include "base/flat_map.h"
#include "steps/steps.h"

namespace tomak::steps {
namespace {

namespace hangul {
constexpr u32 kSyllable = 0xAC00, kLead = 0x1100, kVowel = 0x1161, kTail = 0x11A7;
constexpr u32 kLeads = 19, kVowels = 21, kTails = 28, kSyllables = kLeads * kVowels * kTails;
}  // namespace hangul

// A character, its combining class, and the number of input characters that it stands for.
struct Unit {
    static u64 make(char32_t c, u32 rank, u32 weight) { return c | rank << 24 | u64{weight} << 32; }
    static char32_t code(u64 unit) { return unit & 0xFFFFFF; }
    static u32 rank(u64 unit) { return unit >> 24 & 0xFF; }
    static u32 weight(u64 unit) { return unit >> 32; }
};

struct NormalForm final : Step {
    CodeTable unstable, ranks, decomposition_of;
    Pool decompositions;
    FlatMap compositions;
    NormalForm(CodeTable unstable, Pool pool) : unstable(std::move(unstable)), decompositions(std::move(pool)) {}

    void decompose(Chars text, Buffer<u64>& units) const {
        using namespace hangul;
        for (char32_t c : text) {
            if (u32 index = c - kSyllable; index < kSyllables) {
                u64* to = units.room(3);
                to[0] = Unit::make(kLead + index / (kVowels * kTails), 0, 1);
                to[1] = kVowel + index / kTails % kVowels;
                to[2] = kTail + index % kTails;
                units.end_at(to + 2 + (index % kTails != 0));
            } else if (u32 entry = decomposition_of[c]) {
                u32 weight = 1;
                for (char32_t part : decompositions[entry - 1])
                    units.push(Unit::make(part, ranks[part], std::exchange(weight, 0)));
            } else {
                units.push(Unit::make(c, ranks[c], 1));
            }
        }
    }

    static void sort_marks(Buffer<u64>& units) {
        for (u64* at = units.begin(); (at = std::find_if(at, units.end(), Unit::rank)) != units.end();) {
            u64* end = std::find_if_not(at, units.end(), Unit::rank);
            if (end - at > 1) std::stable_sort(at, end, [](u64 a, u64 b) { return Unit::rank(a) < Unit::rank(b); });
            at = end;
        }
    }

    char32_t composed(char32_t first, char32_t second) const {
        using namespace hangul;
        if (first - kLead < kLeads && second - kVowel < kVowels)
            return kSyllable + ((first - kLead) * kVowels + second - kVowel) * kTails;
        if (first - kSyllable < kSyllables && (first - kSyllable) % kTails == 0 && second - kTail - 1 < kTails - 1)
            return first + second - kTail;
        if (!unstable[second]) return 0;
        u32 found = compositions.find(u64{first} << 32 | second);
        return found == kNone ? 0 : found;
    }

    void compose(Buffer<u64>& units) const {
        u64 *out = units.begin(), *starter = nullptr;
        for (u64 unit : units) {
            bool in_reach = starter && (starter == out - 1 || Unit::rank(out[-1]) < Unit::rank(unit));
            if (char32_t c = in_reach ? composed(Unit::code(*starter), Unit::code(unit)) : 0) {
                *starter = Unit::make(c, 0, Unit::weight(*starter) + Unit::weight(unit));
                continue;
            }
            if (!Unit::rank(unit)) starter = out;
            *out++ = unit;
        }
        units.end_at(out);
    }

    void apply(StepBuffer& buffer) const override {
        u32 any = 0;
        for (char32_t c : buffer.chars) any |= unstable[c];
        if (!any) return;
        buffer.rewrite([&](Piece piece) {
            Buffer<u64>& units = buffer.scratch;
            units.clear();
            decompose(buffer.text(piece), units);
            sort_marks(units);
            if (!compositions.empty()) compose(units);
            size_t cursor = piece.begin;
            for (u64 unit : units) {
                size_t first = Unit::weight(unit) || cursor == piece.begin ? cursor : cursor - 1;
                cursor += Unit::weight(unit);
                buffer.emit(Unit::code(unit),
                            {buffer.span(first).begin, buffer.span(std::max(cursor, first + 1) - 1).end});
            }
        });
    }
};

}  // namespace

StepPtr normal_form(CodeTable unstable, std::span<const u32> marks, std::span<const u32> classes,
                    std::span<const u32> sources, Pool decompositions, std::span<const u32> compositions) {
    require(marks.size() == classes.size() && sources.size() == decompositions.size() && compositions.size() % 3 == 0,
            "the tables of a normal form differ in length");
    for (auto chars : {marks, sources, compositions})
        require(std::all_of(chars.begin(), chars.end(), utf8::is_scalar), "a normal form holds an invalid character");
    auto form = std::make_shared<NormalForm>(std::move(unstable), std::move(decompositions));
    for (size_t i = 0; i < marks.size(); ++i) form->ranks.set(marks[i], classes[i] & 0xFF);
    for (size_t i = 0; i < sources.size(); ++i) form->decomposition_of.set(sources[i], i + 1);
    std::vector<FlatMap::Entry> pairs;
    for (size_t i = 0; i < compositions.size(); i += 3)
        pairs.push_back({u64{compositions[i]} << 32 | compositions[i + 1], compositions[i + 2]});
    form->compositions = FlatMap(pairs);
    return form;
}

}  // namespace tomak::steps
