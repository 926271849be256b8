#include "vocabulary.h"

#include <bit>

namespace tomak {
namespace {

u64 hash_of(std::string_view text) {
    const char* at = text.data();
    size_t size = text.size();
    if (size < 4) return size ? mix(size | u8(at[0]) << 8, u8(at[size / 2]) << 8 | u8(at[size - 1])) : 0;
    if (size <= 8) return mix(load<u32>(at) | u64{size} << 32, load<u32>(at + size - 4));
    u64 hash = size;
    for (size_t i = 0; i + 8 < size; i += 8) hash = mix(hash, load<u64>(at + i));
    return mix(mix(hash, load<u64>(at + size - 8)), 0);
}

}  // namespace

void Vocabulary::add(std::string_view token, u32 id) {
    require(id < kIdLimit && size() < kIdLimit && text_.size() + token.size() < (1 << 30),
            "the vocabulary is too large");
    text_ += token;
    starts_.push_back(text_.size());
    ids_.push_back(id);
}

void Vocabulary::index() {
    slots_ = Slots<Slot>(std::bit_ceil(2 * size() + 1), 0xFF);
    entry_of_id_.assign(ids_.empty() ? 0 : *std::max_element(ids_.begin(), ids_.end()) + 1, kNone);
    for (u32 entry = 0; entry < size(); ++entry) {
        u64 hash = hash_of(token_at(entry));
        slot_for(token_at(entry), hash) = {u32(hash >> 8), entry};
        ids_are_unique_ &= std::exchange(entry_of_id_[ids_[entry]], entry) == kNone;
    }
}

Vocabulary::Slot& Vocabulary::slot_for(std::string_view token, u64 hash) const {
    for (size_t at = hash >> 38;; ++at) {
        Slot& slot = slots_[at & (slots_.size() - 1)];
        if (slot.entry == kNone || (slot.tag == u32(hash >> 8) && token_at(slot.entry) == token)) return slot;
    }
}

u32 Vocabulary::find(std::string_view token) const {
    u32 entry = slot_for(token, hash_of(token)).entry;
    return entry == kNone ? kNone : ids_[entry];
}

}  // namespace tomak
