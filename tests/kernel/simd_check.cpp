// Holds this processor's vector loops to the scalar ones. It needs no Python, so it can run under an emulator.
#include <cstdio>
#include <random>

#include "base/simd.h"

using namespace tomak;

static std::vector<u32> results(const simd::Loops& loops, unsigned seed) {
    std::mt19937 random(seed);
    size_t size = random() % 300;
    std::vector<u8> text(size + simd::kOverrun);
    for (u8& byte : text) byte = random() % 8 ? random() % 128 : random();
    simd::CutRules rules;
    for (int c = 0; c < 128; ++c)
        rules.ending[c] = random() & random() & random(), rules.starting[c] = random() & random() & random(),
        rules.kinds[c] = random() % 16;
    for (auto& place : rules.context)
        for (u8& bits : place) bits = random();
    simd::Window window{};
    loops.classify(text.data(), size, rules, window);
    window.kinds[window.kMargin + size] = window.kinds[window.kMargin + size + 1] = 0;
    std::vector<u32> found(size + simd::kOverrun);
    PlaceSet cuts, marks{};
    loops.find_cuts(window, size, rules, cuts);
    cuts.trim(size);
    for (size_t at = 0; at < size; ++at) marks.add(at, random() % 2);
    found.resize(loops.list(cuts, seed % 2 ? &marks : nullptr, size, 7, found.data()) - found.data());
    for (size_t i = 0, at = window.kMargin; i < size; ++i, ++at)
        found.insert(found.end(), {window.ending[at], window.starting[at], window.kinds[at],
                                   u32(window.leads[i / 64] >> i % 64 & 1)});

    std::vector<u16> wide(size);
    u32 limits[] = {0x80, 0x800, 0xD800, 0x10000}, widest = 1 + random() % 4;
    for (u16& unit : wide) unit = random() % limits[random() % widest];
    std::vector<u8> utf8(3 * size + simd::kOverrun);
    if (u8* end = loops.transcode(wide.data(), size, utf8.data())) found.insert(found.end(), utf8.data(), end);
    return found;
}

int main() {
    const simd::Loops& scalar = (simd::select("scalar"), simd::loops());
#if defined(__aarch64__)
    if (simd::available().size() < 2) return std::puts("the NEON loops are missing"), 1;
#endif
    for (std::string_view name : simd::available()) {
        simd::select(name);
        for (unsigned seed = 0; seed < 5000; ++seed)
            if (results(scalar, seed) != results(simd::loops(), seed))
                return std::printf("%s differs on seed %u\n", simd::loops().name, seed), 1;
    }
    std::printf("%s equals scalar\n", simd::loops().name);
}
