// Holds this processor's vector loops to the scalar ones. It needs no Python, so it can run under an emulator.
#include <cstdio>
#include <random>

#include "../../kernel/simd.h"

using namespace tomak;

static std::vector<u32> results(const simd::Loops& loops, unsigned seed) {
    std::mt19937 random(seed);
    size_t size = random() % 300;
    std::vector<u8> text(size + simd::kOverrun), tables(256), first(text.size()), second(text.size());
    for (u8& byte : text) byte = random();
    for (u8& byte : tables) byte = random() & random() & random();
    std::vector<u64> leads(size / 64 + 1);
    loops.classify(text.data(), size, tables.data(), first.data(), second.data(), leads.data());
    std::vector<u32> found(size + simd::kOverrun);
    found.resize(loops.overlaps(first.data(), second.data(), size, 7, found.data()) - found.data());
    for (size_t i = 0; i < size; ++i)
        found.insert(found.end(), {first[i], second[i], u32(leads[i / 64] >> i % 64 & 1)});

    std::vector<u16> wide(size);
    u32 limits[] = {0x80, 0x800, 0xD800, 0x10000}, widest = 1 + random() % 4;
    for (u16& unit : wide) unit = random() % limits[random() % widest];
    std::vector<u8> utf8(3 * size + simd::kOverrun);
    if (u8* end = loops.transcode(wide.data(), size, utf8.data())) found.insert(found.end(), utf8.data(), end);
    return found;
}

int main() {
    const simd::Loops& best = simd::loops();
    simd::select("scalar");
    for (unsigned seed = 0; seed < 5000; ++seed)
        if (results(best, seed) != results(simd::loops(), seed))
            return std::printf("%s differs on seed %u\n", best.name, seed), 1;
    std::printf("%s equals scalar\n", best.name);
}
