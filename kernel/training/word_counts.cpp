#include "training/word_counts.h"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

namespace tomak::training {
namespace {

size_t cost_of(std::string_view word, WordCost cost) {
    size_t chars = cost.per_char ? utf8::count(utf8::bytes(word), utf8::bytes(word) + word.size()) : 0;
    return word.size() + cost.per_word + cost.per_char * chars;
}

// Words of lower rank are dropped first.
u64 rank_of(Word word) { return std::min<u64>(word.count, kNone) << 32 | mix(WordTable::hash_of(word.text), 1) >> 32; }

}  // namespace

void release_free_memory() {
#if defined(__GLIBC__)
    malloc_trim(0);
#endif
}

void WordCounts::add(std::string_view word, u64 count) {
    if (word.empty() || !count) return;
    u64 hash = WordTable::hash_of(word);
    Shard& shard = shards_[hash >> (64 - kShardBits)];
    std::lock_guard lock(shard.mutex);
    shard.table.add(word, hash, count);
}

void WordCounts::Batch::add(std::string_view word, u64 count) {
    constexpr size_t kMostText = 1 << 14;
    if (word.empty() || word.size() >= kMostText) return counts_.add(word, count);
    u64 hash = WordTable::hash_of(word);
    waiting_[hash >> (64 - kShardBits)].push_back({hash, count, text_.size(), word.size()});
    if ((text_ += word).size() >= kMostText) flush();
}

void WordCounts::Batch::flush() {
    for (size_t shard = 0; shard < waiting_.size(); waiting_[shard++].clear()) {
        std::lock_guard lock(counts_.shards_[shard].mutex);
        WordTable& table = counts_.shards_[shard].table;
        for (const Waiting& word : waiting_[shard]) table.prefetch_slot(word.hash);
        for (const Waiting& word : waiting_[shard]) table.prefetch_record(word.hash);
        for (auto [hash, count, start, size] : waiting_[shard]) table.add({text_.data() + start, size}, hash, count);
    }
    text_.clear();
}

void WordCounts::add_all(const WordCounts& other, double factor, Progress& progress) {
    require(this != &other, "word counts cannot be added to themselves");
    other.for_each(progress, [&](Word word) {
        if (factor == 1) return add(word.text, word.count);
        double scaled = word.count * factor + (mix(WordTable::hash_of(word.text), 2) >> 11) * 0x1p-53;
        require(scaled >= 0 && scaled < 0x1p63, "a word's count exceeds 64 bits");
        add(word.text, scaled);
    });
}

size_t WordCounts::size() const {
    size_t words = 0;
    for (const Shard& shard : shards_) words += shard.table.size();
    return words;
}

size_t WordCounts::bytes_needed(WordCost cost, Progress& progress) const {
    size_t bytes = 0;
    if (cost.per_char) {
        for_each(progress, [&](Word word) { bytes += cost_of(word.text, cost); });
    } else {
        for (const Shard& shard : shards_) bytes += shard.table.text_size() + cost.per_word * shard.table.size();
    }
    return bytes;
}

void WordCounts::drop_to_fit(size_t budget, WordCost cost, Progress& progress) {
    if (bytes_needed(cost, progress) <= budget) return;
    // Finds the highest rank that does not fit, 16 bits at a time: sorting would need memory that is not there.
    u64 cut = 0;
    for (int shift = 48; shift >= 0; shift -= 16) {
        std::vector<size_t> bytes(1 << 16);
        for_each(progress, [&](Word word) {
            u64 digits = rank_of(word) >> shift;
            if (digits >> 16 == cut) bytes[digits & 0xFFFF] += cost_of(word.text, cost);
        });
        size_t digit = 0xFFFF;
        while (bytes[digit] <= budget) budget -= bytes[digit--];
        cut = cut << 16 | digit;
    }
    for (Shard& shard : shards_) {
        progress.poll();
        WordTable kept;
        shard.table.for_each([&](std::string_view text, u64 count) {
            if (rank_of({text, count}) > cut) return kept.add(text, WordTable::hash_of(text), count);
            dropped = {dropped.words + 1, dropped.occurrences + count, std::max(dropped.highest_count, count)};
        });
        shard.table = std::move(kept);
    }
    release_free_memory();
}

std::vector<Word> WordCounts::most_common(size_t most, Progress& progress) const {
    std::vector<Word> words;
    words.reserve(size());
    for_each(progress, [&](Word word) { words.push_back(word); });
    auto before = [&](const Word& a, const Word& b) {
        progress.tick();
        return a.count != b.count ? a.count > b.count : a.text < b.text;
    };
    if (most < words.size()) {
        std::nth_element(words.begin(), words.begin() + most, words.end(), before);
        words.resize(most);
    }
    std::sort(words.begin(), words.end(), before);
    return words;
}

std::vector<Character> WordCounts::characters(Progress& progress) const {
    std::vector<Character> found;
    for_each(progress, [&](Word word) {
        const u8 *at = utf8::bytes(word.text), *end = at + word.text.size();
        for (u32 place = Character::kFirst; at < end; place = Character::kInside) {
            char32_t c = utf8::read(at);
            if (c >= found.size()) found.resize(c + 1);
            found[c].count += word.count;
            found[c].places |= 1 << (at == end ? place | Character::kLast : place);
        }
    });
    return found;
}

}  // namespace tomak::training
