#include "vocabulary/vocabulary.h"

#include <bit>

namespace tomak {

u64 Vocabulary::hash_of(std::string_view text) {
    const char* at = text.data();
    size_t size = text.size();
    if (size < 4) return size ? mix(size | u8(at[0]) << 8, u8(at[size / 2]) << 8 | u8(at[size - 1])) : 0;
    if (size <= 8) return mix(load<u32>(at) | u64{size} << 32, load<u32>(at + size - 4));
    u64 hash = size;
    for (size_t i = 0; i + 8 < size; i += 8) hash = mix(hash, load<u64>(at + i));
    return mix(mix(hash, load<u64>(at + size - 8)), 0);
}

void Vocabulary::add(std::string_view token, u32 id) {
    require(id < kIdLimit && size() < kIdLimit && data_.size() + token.size() < (1 << 30),
            "the vocabulary is too large");
    require(token.size() <= 1 << 24, "a token is over the limit of 16 MB");
    records_.push_back(data_.size());
    u32 header[] = {id, u32(token.size())};
    data_.append(reinterpret_cast<const char*>(header), sizeof header);
    data_.append(token.data(), token.size());
}

void Vocabulary::index() {
    slots_ = Slots<Slot>(std::bit_ceil(2 * size() + 1), 0xFF);
    for (u32 record : records_) {
        u64 hash = hash_of(token_in(record));
        tokens_are_unique_ &= std::exchange(slot_for(token_in(record), hash), {u32(hash >> 8), record}).record == kNone;
        if (id_in(record) >= id_limit()) record_of_id_.resize(id_in(record) + 1, kNone);
        ids_are_unique_ &= std::exchange(record_of_id_[id_in(record)], record) == kNone;
    }
}

Vocabulary::Slot& Vocabulary::slot_for(std::string_view token, u64 hash) const {
    for (size_t probe = 0;; ++probe) {
        Slot& slot = home(hash, probe);
        if (slot.record == kNone || (slot.tag == u32(hash >> 8) && token_in(slot.record) == token)) return slot;
    }
}

u32 Vocabulary::find(std::string_view token, u64 hash) const {
    u32 record = slot_for(token, hash).record;
    return record == kNone ? kNone : id_in(record);
}

void Vocabulary::find_all(std::span<const std::string_view> tokens, u32* ids) const {
    constexpr size_t kGroup = 32;
    u64 hashes[kGroup];
    for (size_t count; (count = std::min(kGroup, tokens.size())); tokens = tokens.subspan(count)) {
        for (size_t i = 0; i < count; ++i) __builtin_prefetch(&home(hashes[i] = hash_of(tokens[i])));
        for (size_t i = 0; i < count; ++i) {
            Slot slot = home(hashes[i]);
            __builtin_prefetch(data_.data() + (slot.tag == u32(hashes[i] >> 8) ? slot.record : 0));
        }
        for (size_t i = 0; i < count; ++i) *ids++ = find(tokens[i], hashes[i]);
    }
}

}  // namespace tomak
