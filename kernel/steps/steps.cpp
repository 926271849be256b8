#include "steps/steps.h"

namespace tomak::steps {

Pool::Pool(std::span<const u32> lengths, std::span<const u32> chars) : chars_(chars.begin(), chars.end()) {
    for (u32 length : lengths) starts_.push_back(starts_.back() + length);
    require(starts_.back() == chars.size(), "the lengths of a pool's strings do not add up");
    require(std::all_of(chars.begin(), chars.end(), utf8::is_scalar), "a pool holds an invalid character");
}

namespace {

struct Map final : Step {
    CodeTable actions;
    Pool replacements;
    std::vector<u32> singles;  // by action: the one character that it gives, or kNone; 0 for kKeep

    Map(CodeTable given, Pool strings)
        : actions(std::move(given)), replacements(std::move(strings)), singles(kFirstString, kNone) {
        singles[kKeep] = 0;
        for (size_t at = 0; at < replacements.size(); ++at)
            singles.push_back(replacements[at].size() == 1 ? u32{replacements[at][0]} : kNone);
    }

    void apply(StepBuffer& buffer) const override {
        const CodeTable::View table = actions.view();
        u32 any = kKeep, results = 0;
        for (char32_t c : buffer.chars) any |= table[c], results |= singles[table[c]];
        if (any == kKeep) return;
        if (results != kNone) {  // nothing moves
            for (Piece piece : buffer.pieces)
                for (char32_t& c :
                     std::span(buffer.chars.data() + piece.begin, piece.added == kNone ? piece.end - piece.begin : 0))
                    c = table[c] == kKeep ? c : singles[table[c]];
            return;
        }
        buffer.rewrite([&](Piece piece) {
            for (size_t at = piece.begin; at < piece.end; ++at) {
                char32_t c = buffer.chars[at];
                u32 action = actions[c];
                if (action == kKeep)
                    buffer.emit(c, buffer.span(at));
                else if (action >= kFirstString)
                    buffer.emit(replacements[action - kFirstString], buffer.span(at));
                else if (action == kSurround)
                    for (char32_t each : {U' ', c, U' '}) buffer.emit(each, buffer.span(at));
            }
        });
    }
};

struct Bytes final : Step {
    std::u32string alphabet;
    explicit Bytes(std::u32string alphabet) : alphabet(std::move(alphabet)) {}

    void apply(StepBuffer& buffer) const override {
        buffer.rewrite([&](Piece piece) {
            for (size_t at = piece.begin; at < piece.end; ++at)
                for (u8 bytes[4], *byte = bytes, *end = utf8::write(bytes, buffer.chars[at]); byte < end; ++byte)
                    buffer.emit(alphabet[*byte], buffer.span(at));
        });
    }
};

struct Prefix final : Step {
    std::u32string text;
    PrefixRule rule;
    Prefix(std::u32string text, PrefixRule rule) : text(std::move(text)), rule(rule) {}

    bool depends_on_place() const override { return rule != PrefixRule::kEveryPiece; }
    bool reads_spans(Place place) const override {
        return rule == PrefixRule::kTextStart && place == Place::kTextStart;
    }

    bool wanted(const StepBuffer& buffer, Piece piece) const {
        if (buffer.place == Place::kInWord && piece.begin == 0) return false;
        if (rule == PrefixRule::kSegmentStart) return buffer.starts_segment();
        if (buffer.chars[piece.begin] == text[0]) return false;
        return rule == PrefixRule::kEveryPiece ||
               (buffer.place == Place::kTextStart && buffer.spans[piece.begin].begin == 0);
    }

    void apply(StepBuffer& buffer) const override {
        if (std::none_of(buffer.pieces.begin(), buffer.pieces.end(),
                         [&](Piece piece) { return wanted(buffer, piece); }))
            return;
        buffer.rewrite([&](Piece piece) {
            if (wanted(buffer, piece)) buffer.emit(text, buffer.span(piece.begin));
            buffer.keep(piece.begin, piece.end);
        });
    }
};

struct Strip final : Step {
    CodeTable spaces;
    bool left, right;
    Strip(CodeTable spaces, bool left, bool right) : spaces(std::move(spaces)), left(left), right(right) {}

    bool depends_on_place() const override { return left; }

    // No safe cut follows a space, so every chunk may be stripped on the right.
    void apply(StepBuffer& buffer) const override {
        buffer.split([&](Piece piece) {
            while (left && buffer.starts_segment() && piece.begin < piece.end && spaces[buffer.chars[piece.begin]])
                ++piece.begin;
            while (right && piece.begin < piece.end && spaces[buffer.chars[piece.end - 1]]) --piece.end;
            buffer.add_piece(piece.begin, piece.end);
        });
    }
};

template <class Found>
void for_each_match(const Matcher& pattern, Chars text, Found found) {
    if (auto* automaton = std::get_if<AutomatonPtr>(&pattern)) return (*automaton)->for_each_match(text, found);
    std::get<1>(pattern)->for_each_match(text, found);
}

Matcher checked(Matcher pattern) {
    require(std::visit([](auto& engine) { return engine != nullptr; }, pattern), "a pattern is missing");
    return pattern;
}

struct Replace final : Step {
    Matcher pattern;
    std::u32string content;
    Replace(Matcher pattern, std::u32string content) : pattern(std::move(pattern)), content(std::move(content)) {}

    void apply(StepBuffer& buffer) const override {
        buffer.rewrite([&](Piece piece) {
            size_t done = piece.begin;
            for_each_match(pattern, buffer.text(piece), [&](size_t begin, size_t end) {
                buffer.keep(done, piece.begin + begin);
                done = piece.begin + end;
                buffer.emit(content, end ? buffer.span(done - 1) : Span{});
            });
            buffer.keep(done, piece.end);
        });
    }
};

struct Split final : Step {
    Matcher pattern;
    Behavior behavior;
    bool invert;
    Split(Matcher pattern, Behavior behavior, bool invert)
        : pattern(std::move(pattern)), behavior(behavior), invert(invert) {}

    bool joins(bool before, bool delimiter) const {
        if (behavior == Behavior::kMergedWithPrevious) return delimiter && !before;
        if (behavior == Behavior::kMergedWithNext) return before && !delimiter;
        return behavior == Behavior::kContiguous && before == delimiter;
    }

    void apply(StepBuffer& buffer) const override {
        buffer.split([&](Piece piece) {
            size_t open = piece.begin, done = piece.begin;
            bool before = false;
            auto extend = [&](size_t end, bool delimiter) {
                if (!joins(before, delimiter)) buffer.add_piece(std::exchange(open, done), done);
                if (delimiter && behavior == Behavior::kRemoved) open = end;
                done = end;
                before = delimiter;
            };
            for_each_match(pattern, buffer.text(piece), [&](size_t begin, size_t end) {
                if (piece.begin + begin > done) extend(piece.begin + begin, invert);
                extend(piece.begin + end, !invert);
            });
            if (piece.end > done) extend(piece.end, invert);
            buffer.add_piece(open, done);
        });
    }
};

}  // namespace

StepPtr map(CodeTable actions, Pool replacements) {
    for (u32 action : actions.values())
        require(action < kFirstString + replacements.size(), "a map names a missing string");
    return std::make_shared<Map>(std::move(actions), std::move(replacements));
}

StepPtr bytes(std::u32string alphabet) {
    require(alphabet.size() == 256, "a byte alphabet has 256 characters");
    return std::make_shared<Bytes>(std::move(alphabet));
}

StepPtr prefix(std::u32string text, PrefixRule rule) { return std::make_shared<Prefix>(std::move(text), rule); }

StepPtr strip(CodeTable spaces, bool left, bool right) {
    return std::make_shared<Strip>(std::move(spaces), left, right);
}

StepPtr replace(Matcher pattern, std::u32string content) {
    return std::make_shared<Replace>(checked(std::move(pattern)), std::move(content));
}

StepPtr split(Matcher pattern, Behavior behavior, bool invert) {
    return std::make_shared<Split>(checked(std::move(pattern)), behavior, invert);
}

}  // namespace tomak::steps
