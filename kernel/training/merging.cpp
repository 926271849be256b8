// Every candidate pair lists the positions where it stands, so a merge costs time only there, however long
// the words are. A token keeps its id in its first cell, and its length in its second and last.
//
// A pair gets all its occurrences in the merge that makes the newer of its tokens. From then on its count only
// falls, so pairs below a floor can be forgotten. The index is built afresh when the best pair sinks to the
// floor, or when the list of positions is full.
#include "training/merging.h"

#include <cmath>

#include "training/corpus.h"
#include "training/pair_table.h"
#include "training/token_list.h"

namespace tomak::training {
namespace {

constexpr u32 kEdge = Corpus::kEdge, kLength = 1u << 31;
constexpr size_t kAhead = 24;         // positions between asking for their cells and reading them
constexpr size_t kBytesPerPair = 96;  // its record, slots and entries in the queue

struct Candidate {
    u64 priority;
    u32 left, right;
};

// Whether one candidate comes after another. Ties go to the lowest ids or, given the tokens' `texts`, to the last
// texts.
struct IsWorse {
    const TokenList* texts = nullptr;
    bool operator()(const Candidate& a, const Candidate& b) const {
        if (texts && a.priority == b.priority) [[unlikely]]
            return std::tie((*texts)[a.left], (*texts)[a.right]) < std::tie((*texts)[b.left], (*texts)[b.right]);
        u64 a_ids = u64{a.left} << 32 | a.right, b_ids = u64{b.left} << 32 | b.right;
        return (a.priority < b.priority) | ((a.priority == b.priority) & (a_ids > b_ids));
    }
};

// How much n log n falls when n falls by `part`.
double fall(double n, double part) { return part * std::log(n) - (part < n ? (n - part) * std::log1p(-part / n) : 0); }

class Merger {
  public:
    Merger(Corpus& corpus, MergeOptions options, Progress& progress)
        : corpus_(corpus),
          cells_(corpus.cells.data()),
          options_(std::move(options)),
          progress_(progress),
          texts_(std::move(options_.tokens)) {
        tokens_.resize(texts_.size()), sides_.resize(tokens_.size());
        has_frozen_ = std::ranges::count(options_.roles, Role::kFrozen);
        has_limits_ =
            has_frozen_ || std::ranges::count(options_.roles, Role::kPlain) || options_.longest < corpus.cells.size();
    }

    std::vector<LearnedMerge> run() {
        std::vector<LearnedMerge> merges;
        progress_.begin("Merging pairs", options_.new_tokens);
        for (bool indexed = false; progress_.done < options_.new_tokens;) {
            if (!indexed) build_index();
            const Pair* best = take_best();
            if (!best && floor_ == options_.least_count) break;
            if (!(indexed = best)) {
                highest_floor_ = floor_ - 1;
                continue;
            }
            merges.push_back({best->left, best->right, joined(*best), best->count});
            indexed = merge(*best, merges.back().id = id_of(merges.back().token));
        }
        return merges;
    }

    // In place of `run`, for a caller who chooses the merges. Any pair may be chosen, so none is forgotten.
    void start_by_hand() {
        is_worse_.texts = &texts_, highest_floor_ = 1;
        build_index();
    }

    std::optional<LearnedMerge> peek() {
        Pair* best = take_best();
        if (!best) return {};
        enqueue_if_risen(*best);
        return LearnedMerge{best->left, best->right, joined(*best), best->count};
    }

    void merge_by_hand(u32 left, u32 right) {
        require(std::max(left, right) < tokens_.size(), "a merge names an unknown token");
        u32 id = id_of(joined({left, right}));
        Pair* pair = table_.find(left, right);
        if (pair && pair->count && !merge(*pair, id)) build_index();
    }

    u64 length() const { return total_; }

  private:
    struct Neighbour {
        u64 count = 0;
        u32 size = 0, next_position = kNone;
    };
    struct NewPair {
        u32 side : 1, other : 31;
        u32 at;
    };
    struct Token {
        u64 count = 0, assumed = 0;  // the queue holds for as long as the count stays above the assumed one
        std::vector<u32> pairs;      // those that it is part of; kept only for the likelihood
        void assume() { assumed = count - count / 128; }
    };

    static u32 length_in(u32 cell) { return std::max(cell, kLength + 1) - kLength; }  // 1 if it is no length
    u32 after(u32 at) const { return at + length_in(cells_[at + 1]); }
    u32 before(u32 at) const { return at - length_in(cells_[at - 1]); }

    [[gnu::always_inline]] void prefetch_around(u32 at) const {
        __builtin_prefetch(cells_ + at - 4), __builtin_prefetch(cells_ + at + 11);
    }

    bool may_merge(u32 left_at, u32 right_at) const {
        u32 left = cells_[left_at], right = cells_[right_at];
        if (left == kEdge || right == kEdge) return false;
        if (!has_limits_) return true;
        return (options_.roles[left] == Role::kFree || options_.roles[right] == Role::kFree) &&
               after(right_at) - left_at <= options_.longest;
    }

    std::string joined(const Pair& pair) const {
        std::string_view right = texts_[pair.right];
        if (right.starts_with(options_.prefix)) right.remove_prefix(options_.prefix.size());
        return std::string(texts_[pair.left]).append(right);
    }

    bool may_make(const Pair& pair) const {
        if (!has_frozen_ && texts_[pair.left].size() + texts_[pair.right].size() <= options_.longest_text) return true;
        std::string token = joined(pair);
        u32 known = texts_.find(token);
        if (known != kNone && options_.roles[known] == Role::kFrozen) return false;
        return size_t(utf8::count(utf8::bytes(token), utf8::bytes(token) + token.size())) <= options_.longest_text;
    }

    u32 id_of(const std::string& token) {
        u32 id = texts_.find_or_add(token);
        if (id == tokens_.size()) {
            options_.roles.push_back(Role::kFree);
            tokens_.emplace_back(), sides_.emplace_back();
            ++progress_.done;
        }
        return id;
    }

    // The count, or else the gain in the text's log likelihood under a unigram model, as bits in the same order.
    u64 priority_of(const Pair& pair, u64 Token::* token_count) const {
        if (!options_.by_likelihood) return pair.count;
        u64 least = pair.left == pair.right ? std::min(2 * pair.count, tokens_[pair.left].count) : pair.count;
        double left = std::max(tokens_[pair.left].*token_count, least),
               right = std::max(tokens_[pair.right].*token_count, least);
        double count = pair.left == pair.right ? std::min<double>(pair.count, std::floor(left / 2)) : pair.count;
        double parts = pair.left == pair.right ? fall(left, 2 * count) : fall(left, count) + fall(right, count);
        u64 bits = std::bit_cast<u64>(fall(total_, count) + fall(count, count) - parts);
        return bits >> 63 ? ~bits : bits | u64{1} << 63;
    }

    // Entries may overrate their pairs, and are corrected when they reach the top.
    void enqueue_if_risen(Pair& pair) {
        if (pair.count < floor_) return;
        u64 priority = priority_of(pair, &Token::assumed);
        if (priority <= pair.queued) return;
        queue_.push_back({pair.queued = priority, pair.left, pair.right});
        std::push_heap(queue_.begin(), queue_.end(), is_worse_);
    }

    void refill_queue() {
        queue_.clear();
        for (Pair& pair : table_.pairs) pair.queued = 0, enqueue_if_risen(pair), progress_.tick();
    }

    // A pair gains more when its tokens become rarer. Assuming that in advance spares most of the rescoring.
    void note_fall(Token& token) {
        if (token.count >= token.assumed) return;
        token.assume();
        for (u32 index : token.pairs) enqueue_if_risen(table_.pairs[index]), progress_.tick();
    }

    Pair* take_best() {
        Pair* best = nullptr;
        Candidate to_beat{};
        examined_.clear();
        while (!queue_.empty() && (!best || is_worse_(to_beat, queue_.front()))) {
            progress_.tick(16);
            Candidate top = queue_.front();
            table_.prefetch_slot(top.left, top.right);
            std::pop_heap(queue_.begin(), queue_.end(), is_worse_);
            queue_.pop_back();
            Pair& pair = *table_.find(top.left, top.right);
            if (pair.queued != top.priority || pair.count < floor_) continue;
            __builtin_prefetch(positions_.data() + pair.first);
            pair.queued = 0;
            top.priority = priority_of(pair, &Token::count);
            if (!best || is_worse_(to_beat, top)) {
                if (!may_make(pair)) continue;
                best = &pair, to_beat = top;
            }
            examined_.push_back(&pair);
        }
        for (Pair* pair : examined_)
            if (pair != best) enqueue_if_risen(*pair);
        return best;
    }

    Pair& add_pair(u32 left, u32 right) {
        Pair& pair = table_.find_or_add(left, right);
        if (table_.pairs.size() * kBytesPerPair > options_.budget) throw OverBudget();
        return pair;
    }

    // Gives a pair its place in the list of positions, which the caller then fills.
    void reserve_positions(Pair& pair, u32 size) {
        pair.first = positions_.size();
        positions_.resize(positions_.size() + size);
        if (!options_.by_likelihood) return;
        for (u32 id : {pair.left, pair.right}) tokens_[id].pairs.push_back(&pair - table_.pairs.data());
    }

    template <class Visit>
    void for_each_token(Visit visit) {
        for (u32 at = 1, next; at + 1 < corpus_.cells.size(); at = next) {
            progress_.tick();
            next = after(at);
            if (cells_[at] != kEdge) visit(at, next);
        }
    }

    // Leaves two candidates for each merge that is still to come.
    u64 choose_floor() {
        size_t wanted = 2 * (options_.new_tokens - progress_.done) + 1024;
        if (options_.by_likelihood || table_.pairs.size() <= wanted) return options_.least_count;
        std::vector<u64> counts;
        counts.reserve(table_.pairs.size());
        for (const Pair& pair : table_.pairs) counts.push_back(pair.count);
        std::nth_element(counts.begin(), counts.begin() + wanted, counts.end(), std::greater());
        return std::clamp(counts[wanted], options_.least_count, highest_floor_);
    }

    void build_index() {
        table_ = {}, positions_ = {}, total_ = 0;
        for (Token& token : tokens_) token = {};
        Corpus::Counts counts(corpus_);
        for_each_token([&](u32 at, u32 next) {
            u64 count = counts[at];
            tokens_[cells_[at]].count += count, total_ += count;
            if (!may_merge(at, next)) return;
            Pair& pair = add_pair(cells_[at], cells_[next]);
            pair.count += count, ++pair.size;
        });
        for (Token& token : tokens_) token.assume();
        table_.drop_below(floor_ = choose_floor());
        positions_.set_capacity(corpus_.cells.size() * 3 / 2 + 1024);
        for (Pair& pair : table_.pairs) reserve_positions(pair, std::exchange(pair.size, 0));
        for_each_token([&](u32 at, u32 next) {
            Pair* pair = may_merge(at, next) ? table_.find(cells_[at], cells_[next]) : nullptr;
            if (pair) positions_[pair->first + pair->size++] = at;
        });
        refill_queue();
    }

    // Writes the new token from left to right, and returns where it now stands.
    std::span<const u32> rewrite(const Pair& pair, u32 id) {
        u32 *first = positions_.data() + pair.first, *last = first + pair.size, *kept = first;
        for (const u32* next = first; next < std::min(last, first + kAhead); ++next) prefetch_around(*next);
        for (const u32* next = first; next < last; ++next) {
            if (next + kAhead < last) prefetch_around(next[kAhead]);
            u32 at = *next;
            if (cells_[at] != pair.left) continue;
            u32 right = after(at);
            if (cells_[right] != pair.right) continue;
            u32 end = after(right);
            cells_[at] = id;
            cells_[at + 1] = cells_[right] = cells_[end - 1] = kLength + (end - at);
            *kept++ = at;
        }
        return {first, kept};
    }

    // Tallies the neighbours of the new token, and returns its count.
    u64 find_neighbours(std::span<const u32> merged) {
        Corpus::Counts counts(corpus_);
        u64 made = 0;
        touched_.clear(), new_pairs_.clear();
        for (const u32& at : merged) {
            if (&at + kAhead < merged.data() + merged.size()) prefetch_around((&at)[kAhead]);
            progress_.tick();
            u64 count = counts[at];
            auto note = [&](u32 side, u32 other, u32 left_at, u32 right_at) {
                Neighbour& neighbour = sides_[other][side];
                if (!neighbour.count) touched_.push_back({side, other});
                neighbour.count += count;
                if (may_merge(left_at, right_at)) ++neighbour.size, new_pairs_.push({side, other, left_at});
            };
            u32 left = before(at), right = after(at);
            if (cells_[left] != kEdge && cells_[left] != cells_[at]) note(0, cells_[left], left, at);
            if (cells_[right] != kEdge) note(1, cells_[right], at, right);
            made += count;
        }
        return made;
    }

    // Returns whether the index still holds.
    bool merge(const Pair pair, u32 id) {
        bool was_in_use = tokens_[id].count;  // as "##a" may be, when it is made of "#", "###" and "##a"
        std::span<const u32> merged = rewrite(pair, id);
        if (was_in_use || positions_.size() + 2 * merged.size() > positions_.capacity()) return false;

        u64 made = find_neighbours(merged);
        tokens_[id].count = made, tokens_[pair.left].count -= made, tokens_[pair.right].count -= made, total_ -= made;
        tokens_[id].assume();
        table_.find(pair.left, pair.right)->count = 0;
        move_counts(pair, id);
        for (NewPair found : new_pairs_)
            if (u32& position = sides_[found.other][found.side].next_position; position != kNone)
                positions_[position++] = found.at;
        for (auto [side, other] : touched_) sides_[other][side] = {};

        for (u32 part : {pair.left, pair.right}) note_fall(tokens_[part]);
        if (queue_.size() > 2 * table_.pairs.size()) refill_queue();
        return true;
    }

    // The pair that a neighbour of the new token was in before.
    static std::pair<u32, u32> old_pair(const Pair& merged, u32 id, int side, u32 other) {
        if (!side) return {other, merged.left};
        return {merged.right, other == id ? merged.left : other};
    }

    void move_counts(const Pair& merged, u32 id) {
        for (size_t first = 0; first < touched_.size(); first += 32) {
            auto some = std::span(touched_).subspan(first, std::min<size_t>(32, touched_.size() - first));
            for (auto [side, other] : some) {
                auto [left, right] = old_pair(merged, id, side, other);
                table_.prefetch_slot(left, right);
                if (sides_[other][side].count >= floor_) table_.prefetch_slot(side ? id : other, side ? other : id);
            }
            for (auto [side, other] : some) {
                auto [left, right] = old_pair(merged, id, side, other);
                table_.prefetch_record(left, right);
            }
            for (auto [side, other] : some) move_count(merged, id, side, other);
        }
    }

    // Moves a neighbour's occurrences from its pair with a part of the new token to its pair with the whole.
    void move_count(const Pair& merged, u32 id, int side, u32 other) {
        Neighbour& neighbour = sides_[other][side];
        auto [left, right] = old_pair(merged, id, side, other);
        if (Pair* old = table_.find(left, right))
            old->count -= std::min(old->count, neighbour.count), enqueue_if_risen(*old);
        if (neighbour.count < floor_ || !neighbour.size) return;
        Pair& pair = side ? add_pair(id, other) : add_pair(other, id);
        pair.count = neighbour.count;
        reserve_positions(pair, pair.size = neighbour.size);
        neighbour.next_position = pair.first;
        enqueue_if_risen(pair);
    }

    Corpus& corpus_;
    u32* cells_;
    MergeOptions options_;
    Progress& progress_;
    TokenList texts_;
    std::vector<Token> tokens_;
    std::vector<std::array<Neighbour, 2>> sides_;  // each token's occurrences before and after the newest one
    PairTable table_;
    Buffer<u32> positions_;
    std::vector<Candidate> queue_;
    std::vector<Pair*> examined_;
    std::vector<std::pair<int, u32>> touched_;
    Buffer<NewPair> new_pairs_;
    IsWorse is_worse_;
    bool has_frozen_, has_limits_;
    u64 floor_ = 0, highest_floor_ = ~u64{0}, total_ = 0;
};

Corpus starting_tokens(const WordCounts& counts, const Model& model, const MergeOptions& options, Progress& progress) {
    require(options.roles.size() == options.tokens.size(), "every token needs a role");
    return Corpus(counts, options.threads, progress, [&] {
        return [&, tokens = Tokens()](Chars word, Buffer<u32>& cells) mutable {
            tokens.ids.clear();
            model.encode(word, tokens);
            for (u32 id : tokens.ids)
                cells.push(id < options.roles.size() && options.roles[id] != Role::kFrozen ? id : kEdge);
        };
    });
}

}  // namespace

std::vector<LearnedMerge> learn_merges(const WordCounts& counts, const Model& model, MergeOptions options,
                                       Progress& progress) {
    options.least_count = std::max<u64>(options.least_count, 1);
    Corpus corpus = starting_tokens(counts, model, options, progress);
    return Merger(corpus, std::move(options), progress).run();
}

struct PairIndex::State {
    State(const WordCounts& counts, const Model& model, MergeOptions options, Progress::Listener listener)
        : progress(std::move(listener)),
          corpus(starting_tokens(counts, model, options, progress)),
          merger(corpus, std::move(options), progress) {}
    Progress progress;
    Corpus corpus;
    Merger merger;
};

PairIndex::PairIndex(const WordCounts& counts, const Model& model, MergeOptions options, Progress::Listener listener) {
    options.least_count = 1;
    state_ = std::make_unique<State>(counts, model, std::move(options), std::move(listener));
    state_->merger.start_by_hand();
}

PairIndex::~PairIndex() = default;
std::optional<LearnedMerge> PairIndex::commonest() { return state_->merger.peek(); }
void PairIndex::merge(u32 left, u32 right) { state_->merger.merge_by_hand(left, right); }
u64 PairIndex::length() const { return state_->merger.length(); }

}  // namespace tomak::training
