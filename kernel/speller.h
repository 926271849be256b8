// Decodes ids, for decoders that edit each token on its own and then join them.
#pragma once

#include <map>

#include "code_table.h"
#include "model.h"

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

class Speller {
  public:
    struct Added {
        std::string text;
        bool verbatim;  // exempt from the byte alphabet
    };
    Speller(VocabularyPtr vocabulary, std::map<u32, Added> added, const std::vector<u32>& special,
            std::vector<Edit> edits);

    bool skips(u32 id, bool skip_special) const {
        return id >= entries_.size() || entries_[id].state > (skip_special ? kPlain : kSpecial);
    }
    // Whether the token after this one is the first, if this one was.
    bool passes_on_first(u32 id) const;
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
    std::map<u32, Added> added_;
    std::vector<Edit> edits_;
    std::map<std::string, std::string, std::less<>> wholes_;
    bool passes_on_first_ = false;
    CodeTable byte_of_;  // plus one
    std::vector<Entry> entries_;
    std::string bytes_;
};

}  // namespace tomak
