#include "speller.h"

#include <charconv>

namespace tomak {

Speller::Speller(VocabularyPtr vocabulary, std::map<u32, Added> added, const std::vector<u32>& special,
                 std::vector<Edit> edits)
    : vocabulary_(std::move(vocabulary)), added_(std::move(added)), edits_(std::move(edits)) {
    for (const Edit& edit : edits_) {
        if (edit.kind == Edit::Kind::kWhole) wholes_[edit.from] = edit.to;
        passes_on_first_ |= edit.kind == Edit::Kind::kPassOnFirst;
        require(edit.kind != Edit::Kind::kReplace || !edit.from.empty(), "a decoder cannot replace nothing");
        require(edit.kind < Edit::Kind::kAlphabet || &edit == &edits_.back(), "a decoder cannot edit raw bytes");
        if (edit.kind != Edit::Kind::kAlphabet) continue;
        u32 byte = 0;
        for (char32_t c : utf8::decode(edit.from)) byte_of_.set(c, ++byte);
    }
    std::erase_if(edits_, [](const Edit& edit) { return edit.kind == Edit::Kind::kWhole; });
    size_t limit = std::max<size_t>(vocabulary_->id_limit(), added_.empty() ? 0 : added_.rbegin()->first + size_t{1});
    require(limit <= kIdLimit, "the id of an added token is too large");
    entries_.resize(limit);
    for (u32 id = 0; id < limit; ++id) {
        if (!vocabulary_->token(id) && !added_.contains(id)) continue;
        std::string token = spell(id, false, false);
        require(bytes_.size() + token.size() < (1 << 30), "the decoded vocabulary is too large");
        entries_[id] = {u32(bytes_.size()), u32(token.size()), kPlain};
        bytes_ += token;
    }
    bytes_.append(16, 0);
    for (u32 id : special)
        if (!skips(id, false)) entries_[id].state = kSpecial;
}

void Speller::apply(const Edit& edit, std::string& token, size_t longest) const {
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

std::string_view Speller::text_of(u32 id) const {
    auto added = added_.find(id);
    return added != added_.end() ? added->second.text : vocabulary_->token(id).value_or("");
}

bool Speller::passes_on_first(u32 id) const {
    return (passes_on_first_ || wholes_.contains(text_of(id))) && spell(id, true, false).empty();
}

std::string Speller::spell(u32 id, bool first, bool last) const {
    auto added = added_.find(id);
    bool verbatim = added != added_.end() && added->second.verbatim;
    std::string token(text_of(id));
    if (auto whole = wholes_.find(token); whole != wholes_.end()) return whole->second;
    size_t longest = 65536 + 256 * token.size();  // replacements multiply each other's growth
    for (const Edit& edit : edits_)
        if (edit.places >> (first + 2 * last) & 1 && !(verbatim && edit.kind == Edit::Kind::kAlphabet))
            apply(edit, token, longest);
    return token;
}

void Speller::decode(std::span<const u32> ids, bool skip_special, Buffer<u8>& out) const {
    while (!ids.empty() && (skips(ids.front(), skip_special) || passes_on_first(ids.front()))) ids = ids.subspan(1);
    while (!ids.empty() && skips(ids.back(), skip_special)) ids = ids.first(ids.size() - 1);
    auto append = [&](const std::string& token) { out.append(utf8::bytes(token), token.size()); };
    if (ids.empty()) return;
    append(spell(ids.front(), true, ids.size() == 1));
    if (ids.size() == 1) return;

    ids = ids.subspan(1);
    const u8* bytes = utf8::bytes(bytes_);
    // Nearly all tokens fit one 16-byte copy, and room for that many is made in advance.
    for (size_t at = 0, last = ids.size() - 1; at < last;) {
        size_t stop = std::min(last, at + 4096);
        u8* to = out.room(16 * (stop - at));
        for (; at < stop; ++at) {
            if (skips(ids[at], skip_special)) continue;
            Entry entry = entries_[ids[at]];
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
