// A trie over code points, stored as one hash table of nodes.
//
// A node's slot follows from the hash of its whole prefix, not from its parent's slot, so the
// processor can fetch several steps of a walk at once. Each node also keeps a 32-bit filter of its
// children's characters, which ends most walks without one more cache miss.
#pragma once

#include <bitset>

#include "base/utf8.h"
#include "vocabulary/vocabulary.h"

namespace tomak {

class Trie {
  public:
    struct Walk {
        u64 hash = 0;
        u32 node = kRoot, children = ~0u, value = kNone;
    };

    // Maps each token to its id, except the ids that are `left_out`.
    explicit Trie(const Vocabulary& vocabulary, std::vector<u32> left_out = {}) {
        std::sort(left_out.begin(), left_out.end());
        for (size_t size = 4 * vocabulary.size() + 16; !fill(vocabulary, left_out, size);) size *= 2;
    }

    // Follows one character. After a false result the walk is of no further use.
    bool step(Walk& walk, char32_t c) const {
        if (!(walk.children & filter_bit(c))) return false;
        if (walk.node == kRoot && !first_chars_[u16(c)]) return false;
        const Node& node = advance(walk, c);
        walk.children = node.children;
        walk.value = node.value;
        return node.parent != kNone;
    }

    // True only if no token holds this character anywhere.
    bool is_foreign(char32_t c) const { return !all_chars_[u16(c)]; }

  private:
    static constexpr u32 kRoot = kNone - 1;
    struct Node {
        u32 parent, c, children, value;
    };

    static u32 filter_bit(char32_t c) { return 1u << ((c ^ c >> 5) & 31); }

    // Adds `c` to the hash of a prefix, and gives the first slot to try for that.
    size_t home(u64& hash, char32_t c) const {
        hash = ((hash >> 29 ^ hash) + c + 1) * kGolden;
        return (hash >> 32) * nodes_.size() >> 32;
    }

    void ask_for_nodes(std::string_view token) const {
        u64 hash = 0;
        for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;)
            __builtin_prefetch(&nodes_[home(hash, utf8::read(at))], 1);
    }

    // The child's node, or the empty slot where it belongs.
    Node& advance(Walk& walk, char32_t c) const {
        size_t at = home(walk.hash, c);
        while ((nodes_[at].parent != walk.node || nodes_[at].c != c) && nodes_[at].parent != kNone)
            if (++at == nodes_.size()) at = 0;
        walk.node = at;
        return nodes_[at];
    }

    bool fill(const Vocabulary& vocabulary, const std::vector<u32>& left_out, size_t size) {
        require(size < kRoot, "the vocabulary is too large");
        nodes_ = Slots<Node>(size, 0xFF);
        size_t free = size / 3 * 2;
        for (size_t entry = 0; entry < vocabulary.size(); ++entry) {
            std::string_view token = vocabulary.token_at(entry);
            if (entry + 4 < vocabulary.size()) ask_for_nodes(vocabulary.token_at(entry + 4));
            // Of two entries with one text the later counts, also if it is left out.
            u32 id = vocabulary.tokens_are_unique() ? vocabulary.id_at(entry) : vocabulary.find(token);
            if (std::binary_search(left_out.begin(), left_out.end(), id)) continue;
            Walk walk;
            for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;) {
                char32_t c = utf8::read(at);
                all_chars_[u16(c)] = true;
                u32 parent = walk.node;
                if (parent == kRoot)
                    first_chars_[u16(c)] = true;
                else
                    nodes_[parent].children |= filter_bit(c);
                Node& node = advance(walk, c);
                if (node.parent == kNone) {
                    if (!--free) return false;
                    node = {parent, c, 0, kNone};
                }
                if (at == end) node.value = vocabulary.id_at(entry);
            }
        }
        return true;
    }

    Slots<Node> nodes_;
    std::bitset<1 << 16> first_chars_;  // the root's filter, which spares whole scripts that the vocabulary lacks
    std::bitset<1 << 16> all_chars_;
};

}  // namespace tomak
