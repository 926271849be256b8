#include "output/decoder.h"

#include <charconv>

namespace tomak {

Decoder::Decoder(VocabularyPtr vocabulary, std::span<const Added> added, std::span<const u32> special,
                 std::span<const Edit> edits)
    : vocabulary_(std::move(vocabulary)) {
    for (const auto& [id, text, verbatim] : added) {
        require(id < kIdLimit, "the id of an added token is too large");
        added_.add(text, id);
        if (verbatim) verbatim_ids_.push_back(id);
    }
    std::ranges::sort(verbatim_ids_);
    for (const Edit& edit : edits) {
        passes_on_first_ |= edit.kind == Edit::Kind::kPassOnFirst;
        require(edit.kind != Edit::Kind::kReplace || !edit.from.empty(), "a decoder cannot replace nothing");
        require(edit.kind < Edit::Kind::kAlphabet || &edit == &edits.back(), "a decoder cannot edit raw bytes");
        if (edit.kind == Edit::Kind::kWhole) {
            whole_tokens_.add(edit.from, whole_tokens_.size());
            whole_texts_.add(edit.to, whole_texts_.size());
            continue;
        }
        edits_.push_back(edit);
        if (edit.kind != Edit::Kind::kAlphabet) continue;
        u32 byte = 0;
        for (char32_t c : utf8::decode(edit.from)) byte_of_.set(c, ++byte);
    }
    added_.index(), whole_tokens_.index(), whole_texts_.index();
    size_t limit = std::max(vocabulary_->id_limit(), added_.id_limit());
    entries_.resize(limit);
    for (u32 id = 0; id < limit; ++id) {
        if (!vocabulary_->token(id) && !added_.token(id)) continue;
        std::string token = spell(id, false, false);
        require(bytes_.size() + token.size() < (1 << 30), "the decoded vocabulary is too large");
        entries_[id] = {u32(bytes_.size()), u32(token.size()), kPlain};
        bytes_ += token;
    }
    bytes_.append(16, 0);
    for (u32 id : special)
        if (!skips(id, false)) entries_[id].state = kSpecial;
}

void Decoder::apply(const Edit& edit, std::string& token, size_t longest) const {
    std::string edited;
    switch (edit.kind) {
        case Edit::Kind::kReplace: {
            size_t done = 0;
            for (size_t at; (at = token.find(edit.from, done)) != token.npos; done = at + edit.from.size()) {
                edited.append(token, done, at - done).append(edit.to);
                require(edited.size() <= longest,
                        "The tokenizer's decoders grow a token past the limit of 256 times its length, plus 65,536 "
                        "bytes. Check its Replace blocks.");
            }
            if (done) token = edited.append(token, done);
            return;
        }
        case Edit::Kind::kJoin:
            if (token.starts_with(edit.from)) return void(token.erase(0, edit.from.size()));
            [[fallthrough]];
        case Edit::Kind::kPrepend:
            return void(token = edit.to + token);
        case Edit::Kind::kWhole:
        case Edit::Kind::kPassOnFirst:
            return;
        case Edit::Kind::kAlphabet:
            for (const u8 *at = utf8::bytes(token), *end = at + token.size(); at < end;) {
                u32 byte = byte_of_[utf8::read(at)];
                if (!byte) return;
                edited += char(byte - 1);
            }
            return token.swap(edited);
        case Edit::Kind::kByteFallback:
            if (u8 byte = 0; token.size() == 6 && token.starts_with("<0x") && token[5] == '>' &&
                             std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5])
                token.assign(1, char(byte));
    }
}

std::string_view Decoder::text_of(u32 id) const {
    auto added = added_.token(id);
    return added ? *added : vocabulary_->token(id).value_or("");
}

bool Decoder::passes_on_first(u32 id) const {
    return (passes_on_first_ || whole_tokens_.find(text_of(id)) != kNone) && spell(id, true, false).empty();
}

std::string Decoder::spell(u32 id, bool first, bool last) const {
    bool verbatim = std::ranges::binary_search(verbatim_ids_, id);
    std::string token(text_of(id));
    if (u32 whole = whole_tokens_.size() ? whole_tokens_.find(token) : kNone; whole != kNone)
        return std::string(whole_texts_.token_at(whole));
    size_t longest = 65536 + 256 * token.size();  // replacements multiply each other's growth
    for (const Edit& edit : edits_)
        if (edit.places >> (first + 2 * last) & 1 && !(verbatim && edit.kind == Edit::Kind::kAlphabet))
            apply(edit, token, longest);
    return token;
}

void Decoder::decode(std::span<const u32> ids, bool skip_special, Buffer<u8>& out) const {
    while (!ids.empty() && (skips(ids.front(), skip_special) || passes_on_first(ids.front()))) ids = ids.subspan(1);
    while (!ids.empty() && skips(ids.back(), skip_special)) ids = ids.first(ids.size() - 1);
    auto append = [&](const std::string& token) { out.append(utf8::bytes(token), token.size()); };
    if (ids.empty()) return;
    append(spell(ids.front(), true, ids.size() == 1));
    if (ids.size() == 1) return;

    ids = ids.subspan(1);
    const u8* bytes = utf8::bytes(bytes_);
    const std::span<const Entry> entries = entries_;  // a copy, which the writes cannot change
    const State last_kept = skip_special ? kPlain : kSpecial;
    // Nearly all tokens fit one 16-byte copy, and room for that many is made in advance.
    for (size_t at = 0, last = ids.size() - 1; at < last;) {
        size_t stop = std::min(last, at + 4096);
        u8* to = out.room(16 * (stop - at));
        for (; at < stop; ++at) {
            if (ids[at] >= entries.size()) continue;
            Entry entry = entries[ids[at]];
            if (entry.state > last_kept) continue;
            if (entry.size <= 16) [[likely]] {
                std::memcpy(to, bytes + entry.start, 16);
            } else {
                out.end_at(to);
                std::memcpy(to = out.room(entry.size + 16 * (stop - at)), bytes + entry.start, entry.size);
            }
            to += entry.size;
        }
        out.end_at(to);
    }
    append(spell(ids.back(), false, true));
}

}  // namespace tomak
