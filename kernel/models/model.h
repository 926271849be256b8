// A model turns one piece of text into tokens.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "models/spanned_pairs.h"
#include "steps/step_buffer.h"
#include "vocabulary/vocabulary.h"

namespace tomak {

// SplitMix64: the same numbers from the same seed on every platform.
struct Random {
    u64 state = 0;
    double uniform() {
        u64 bits = state += kGolden;
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
        return ((bits ^ bits >> 31) >> 11) * 0x1p-53;
    }
};

// What a model writes, and the space that it works in.
struct Tokens {
    Buffer<u32> ids;
    Buffer<Span> spans;  // each token's characters within its piece, kept only if `tracked`
    bool tracked = false;
    // Tokens whose text is not their id's, by position in `ids`; kept only if `spelled`.
    std::vector<std::pair<size_t, std::u32string>> spellings;
    bool spelled = false;

    // For a model whose choices depend on the text so far: the ids before this chunk, each `history_stride`
    // numbers apart. It sets `provisional` if the same chunk might come out differently elsewhere.
    std::span<const u32> history;
    size_t history_stride = 1;
    u64 text_number = 0;  // changes with every new text
    bool provisional = false;
    // The pieces that lack their start, and whose tokens might be others with it; ascending.
    Buffer<u32> unsure;
    struct {  // how far such a model has read which text, and the sum of the scores up to there
        u64 text_number = 0;
        size_t count = 0;
        float sum = 0;
    } tally;

    Random random;
    Buffer<u8> bytes;
    Buffer<std::string_view> spelled_words;
    Buffer<u32> numbers;
    Buffer<Span> stretches;
    Buffer<u64> queue;
    Buffer<double> scores;
    Buffer<float> sums;

    void start(bool track, bool spell) {
        ids.clear();
        spans.clear();
        spellings.clear();
        unsure.clear();
        tracked = track, spelled = spell, provisional = false;
    }
    void push(u32 id, size_t begin, size_t end) {
        ids.push(id);
        if (tracked) spans.push({u32(begin), u32(end)});
    }
    void spell_last(Chars text) {
        if (spelled) spellings.emplace_back(ids.size() - 1, std::u32string(text.begin(), text.end()));
    }
    void push_added(u32 id, Chars text) {
        push(id, 0, text.size());
        spell_last(text);
    }
};

struct Words {
    Buffer<u8> text;  // end to end, and readable for 16 bytes more
    std::vector<u32> bounds{0};
};

class Model {
  public:
    virtual ~Model() { delete spanned_pairs_.load(); }
    virtual void encode(Chars piece, Tokens& tokens) const = 0;
    // Encodes pieces of `chars`, added tokens among them, and notes in `ends` where each one's tokens end.
    virtual void encode_all(const char32_t* chars, std::span<const Piece> pieces, u32* ends, Tokens& tokens) const {
        for (Piece piece : pieces) {
            piece.added == kNone ? encode(piece.in(chars), tokens) : tokens.push_added(piece.added, piece.in(chars));
            *ends++ = tokens.ids.size();
        }
    }
    // Whether a word may be cut between two characters that no token spans, and what the parts must then know.
    struct InnerCuts {
        bool allowed = false;
        bool minds_start = false, minds_end = false;  // it reads Piece::lacks_start, or Piece::lacks_end
        size_t reach = SIZE_MAX;                      // how many bytes of its word may lie before a cut
        const SpannedAscii* ascii = nullptr;          // if ASCII words may be cut too
        // Only a word that is one run of at most kLongestRun letters may be cut, and none with a letter that is held on
        // to.
        bool whole_runs = false;
        static constexpr size_t kLongestRun = 43;
    };
    virtual InnerCuts inner_cuts() const { return {}; }
    // Built for the first text that needs it. With no lock, so that a fork cannot leave one held.
    const SpannedPairs& spanned_pairs() const {
        if (const SpannedPairs* known = spanned_pairs_.load(std::memory_order_acquire)) return *known;
        auto pairs = std::make_unique<SpannedPairs>();
        list_spanned_pairs(*pairs);
        const SpannedPairs* other = nullptr;
        return spanned_pairs_.compare_exchange_strong(other, pairs.get()) ? *pairs.release() : *other;
    }
    // Raw words that most texts hold.
    virtual Words common_words() const { return {}; }
    virtual bool reads_history() const { return false; }
    // A model that reads history may leave notes for itself in place of ids. This turns a segment's notes into ids.
    virtual void finish(std::span<u32> /*ids*/, size_t /*stride*/) const {}

  private:
    virtual void list_spanned_pairs(SpannedPairs&) const {}
    mutable std::atomic<const SpannedPairs*> spanned_pairs_ = nullptr;
};

using ModelPtr = std::shared_ptr<const Model>;
using VocabularyPtr = std::shared_ptr<const Vocabulary>;

// The unknown token, whose absence is an error only once a text needs it.
struct Unknown {
    u32 id = kNone;
    std::string problem;
    u32 get() const {
        require(id != kNone, problem.c_str());
        return id;
    }
};

// The ids of the 256 tokens that spell a character's bytes, or nothing.
class ByteTokens {
  public:
    explicit ByteTokens(std::vector<u32> ids = {}) : ids_(std::move(ids)) {
        require(ids_.empty() || ids_.size() == 256, "there must be 256 byte tokens or none");
    }
    bool can_spell(std::string_view text) const {
        return !ids_.empty() && std::all_of(text.begin(), text.end(), [&](u8 byte) { return ids_[byte] != kNone; });
    }
    u32 operator[](u8 byte) const { return ids_[byte]; }
    const std::vector<u32>& ids() const { return ids_; }

  private:
    std::vector<u32> ids_;
};

// `banned` lists ids that text must never become.
ModelPtr word_level(VocabularyPtr vocabulary, Unknown unknown, std::vector<u32> banned);
ModelPtr word_piece(VocabularyPtr vocabulary, Unknown unknown, std::u32string prefix, size_t longest_word,
                    std::vector<u32> banned);

}  // namespace tomak
