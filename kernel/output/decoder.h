// Decodes ids, for decoders that edit each token on its own and then join them.
#pragma once

#include "base/code_table.h"
#include "models/model.h"

namespace tomak {

struct Edit {
    enum class Kind {
        kReplace,       // every `from` becomes `to`
        kJoin,          // a leading `from` is dropped; without one, `to` is put in front
        kPrepend,       // `to` is put in front
        kWhole,         // the token `from` becomes `to`, and no other edit applies; if empty, it is never the first
        kPassOnFirst,   // if the first token comes out empty, the next is the first
        kAlphabet,      // the characters of `from` become the bytes 0 to 255
        kByteFallback,  // <0xNN> becomes that byte
    };
    Kind kind;
    u32 places;  // bit (is first) + 2 * (is last) says whether it applies to such a token
    std::string from, to;
};

class Decoder {
  public:
    struct Added {
        u32 id;
        std::string text;
        bool verbatim;  // exempt from the byte alphabet
    };
    Decoder(VocabularyPtr vocabulary, std::span<const Added> added, std::span<const u32> special,
            std::span<const Edit> edits);

    bool skips(u32 id, bool skip_special) const {
        return id >= entries_.size() || entries_[id].state > (skip_special ? kPlain : kSpecial);
    }
    // Whether the token after this one is the first, if this one was.
    bool passes_on_first(u32 id) const;
    // The bytes of a token that is neither first nor last, and that `skips` does not skip.
    std::string_view middle(u32 id) const { return {bytes_.data() + entries_[id].start, entries_[id].size}; }
    std::string spell(u32 id, bool first, bool last) const;
    void decode(std::span<const u32> ids, bool skip_special, Buffer<u8>& out) const;

  private:
    enum State : u32 { kPlain, kSpecial, kMissing };
    struct Entry {  // for a token that is neither first nor last
        u32 start = 0, size : 30 = 0;
        State state : 2 = kMissing;
    };
    std::string_view text_of(u32 id) const;
    void apply(const Edit& edit, std::string& token, size_t longest) const;

    VocabularyPtr vocabulary_;
    Vocabulary added_;
    std::vector<u32> verbatim_ids_;  // ascending
    std::vector<Edit> edits_;
    Vocabulary whole_tokens_, whole_texts_;  // the edits of kind kWhole, by their numbers
    bool passes_on_first_ = false;
    CodeTable byte_of_;  // plus one
    std::vector<Entry> entries_;
    std::string bytes_;
};

}  // namespace tomak
