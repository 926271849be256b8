// The texts of the tokens, by id, as merges add to them.
#pragma once

#include <bit>
#include <string>

#include "training/word_table.h"

namespace tomak::training {

class TokenList {
  public:
    explicit TokenList(std::vector<std::string> texts) : texts_(std::move(texts)) { index(); }

    size_t size() const { return texts_.size(); }
    const std::string& operator[](u32 id) const { return texts_[id]; }
    u32 find(std::string_view text) const { return slots_[slot_for(text)]; }  // or kNone

    u32 find_or_add(const std::string& text) {
        u32& slot = slots_[slot_for(text)];
        if (slot != kNone) return slot;
        slot = size();
        texts_.push_back(text);
        if (2 * size() > slots_.size()) index();
        return size() - 1;
    }

  private:
    size_t slot_for(std::string_view text) const {
        size_t at = (WordTable::hash_of(text) >> 32) * slots_.size() >> 32;
        while (slots_[at] != kNone && texts_[slots_[at]] != text) at = (at + 1) & (slots_.size() - 1);
        return at;
    }

    // Where two tokens have one text, the first keeps it.
    void index() {
        slots_.assign(std::bit_ceil(4 * size() + 4), kNone);
        for (u32 id = size(); id--;) slots_[slot_for(texts_[id])] = id;
    }

    std::vector<std::string> texts_;
    std::vector<u32> slots_;
};

}  // namespace tomak::training
