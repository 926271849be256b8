#include "steps/backtracker.h"

#include "base/abandon.h"

namespace tomak {
namespace {

// A loop has its count and where its round began. A group has where it opened, and the ends of its last match.
constexpr u32 kRegistersEach = 3;
constexpr u32 kDeepest = 256;
constexpr i64 kStepsBetweenLooks = 1 << 23;  // some tens of milliseconds

// Carried from text to text, so that many searches that are each a little slow can be interrupted too.
thread_local i64 steps_left = kStepsBetweenLooks;

}  // namespace

Backtracker::Backtracker(std::span<const u32> code, std::span<const u32> set_sizes, std::span<const u32> flips,
                         Watch watch)
    : code_(code.size_bytes() / sizeof(Instruction)), watch_(std::move(watch)) {
    require(!code.empty() && code.size_bytes() % sizeof(Instruction) == 0 && code.size() < (1 << 30),
            "a regex has ragged instructions");
    std::memcpy(code_.data(), code.data(), code.size_bytes());
    for (u32 size : set_sizes) {
        require(size <= flips.size() && std::ranges::is_sorted(flips.first(size)), "a regex has a malformed set");
        Set& set = sets_.emplace_back();
        set.flips.assign(flips.begin(), flips.begin() + size);
        for (char32_t c = 0; c < set.low.size(); ++c) set.low[c] = range_set::holds(set.flips, c);
        flips = flips.subspan(size);
    }
    require(code_.back().op == Op::kMatch, "a regex has no end");
    for (const Instruction& each : code_) {
        bool reads = each.op == Op::kRead || each.op == Op::kReadMany;
        require(each.op <= Op::kSearchStart && each.backward <= 1 && each.target < code_.size() &&
                    each.operand < (reads ? sets_.size() : code_.size()),
                "a regex has a malformed instruction");
        if (!reads) registers_ = std::max<size_t>(registers_, kRegistersEach * (each.operand + 1));
    }
}

Backtracker::Search::Search(const Backtracker& regex, Chars text)
    : regex_(regex),
      text_(text),
      most_frames_((1 << 22) + 64 * text.size()),
      steps_left_(steps_left - i64(regex.registers_)),
      registers_(regex.registers_, kNone) {}

Backtracker::Search::~Search() { steps_left = steps_left_; }

size_t Backtracker::Search::end_of_match(size_t at, size_t search_start) {
    search_start_ = search_start;
    u32 end = run(0, at, 0);
    if (end == kNone) return kNoMatch;
    u32 next, place;
    go_back(0, next, place);  // only undoing is left, which clears the groups
    return end;
}

void Backtracker::Search::look_at_clock() {
    steps_left_ = kStepsBetweenLooks;
    abandon_if_call_failed();
    auto now = std::chrono::steady_clock::now();
    if (!began_) began_ = now;
    regex_.watch_(std::chrono::duration<double>(now - *began_).count(), text_.size());
}

inline void Backtracker::Search::push(Frame frame) {
    require(frames_.size() < most_frames_,
            "A regex has more than 64 open choices for each character of the text, plus four million. "
            "Simplify it, for example by removing nested repeats.");
    frames_.push(frame);
}

inline void Backtracker::Search::set(u32 number, u32 value) {
    push({kUndo, number, std::exchange(registers_[number], value)});
}

inline bool Backtracker::Search::reads(const Instruction& instruction, u32 at) const {
    at -= instruction.backward;  // before the start, this wraps round
    return at < text_.size() && regex_.sets_[instruction.operand].holds(text_[at]);
}

bool Backtracker::Search::read_group(const Instruction& instruction, u32& at) {
    u32 begin = registers_[kRegistersEach * instruction.operand + 1];
    u32 end = registers_[kRegistersEach * instruction.operand + 2], size = end - begin;
    if (begin > end || end > text_.size() || size > (instruction.backward ? at : text_.size() - at)) return false;
    Chars group = text_.subspan(begin, size), here = text_.subspan(instruction.backward ? at - size : at, size);
    auto stop = std::ranges::mismatch(group, here).in1;
    steps_left_ -= stop - group.begin();
    at = instruction.backward ? at - size : at + size;
    return stop == group.end();
}

// Takes the latest way on that lies above `floor`, undoing what was done since.
inline bool Backtracker::Search::go_back(size_t floor, u32& next, u32& at) {
    while (frames_.size() > floor) {
        Frame& top = frames_.back();
        Frame frame = top;
        if (frame.next == kUndo || frame.at == frame.last)
            frames_.end_at(&top);
        else
            top.at += frame.at < frame.last ? 1 : -1;
        if (frame.next != kUndo) return next = frame.next, at = frame.at, true;
        registers_[frame.at] = frame.last;
    }
    return false;
}

// Where the first match ends, or kNone. A match leaves only the frames that undo it, and a failure leaves none.
u32 Backtracker::Search::run(u32 next, u32 at, u32 depth) {
    require(depth < kDeepest, "a regex nests too deep");
    size_t floor = frames_.size();
    for (const Instruction* code = regex_.code_.data();;) {
        if (--steps_left_ < 0) look_at_clock();
        const Instruction& now = code[next++];
        u32 first = kRegistersEach * now.operand, step = now.backward ? -1 : 1;
        bool holds = true;
        switch (now.op) {
            case Op::kMatch:
                frames_.end_at(std::remove_if(frames_.begin() + floor, frames_.end(),
                                              [](Frame frame) { return frame.next != kUndo; }));
                return at;
            case Op::kAtomic:
            case Op::kLook:
            case Op::kLookNot: {
                u32 end = run(next, at, depth + 1);
                holds = (end == kNone) == (now.op == Op::kLookNot);
                if (now.op == Op::kAtomic) at = end;
                next = now.target;
                break;
            }
            case Op::kRead:
                holds = reads(now, at);
                at += step;
                break;
            case Op::kReadMany: {
                u32 count = 0, shortest = at + step * now.least;
                for (; count < now.most && reads(now, at); ++count) at += step;
                steps_left_ -= count;
                if (count > now.least) push({next, at - step, shortest});
                holds = count >= now.least;
                break;
            }
            case Op::kFork:
                if (code[next].op == Op::kRead && !reads(code[next], at))
                    next = now.target;
                else
                    push({now.target, at, at});
                break;
            case Op::kJump:
                next = now.target;
                break;
            case Op::kEnterLoop:
                set(first, 0);
                break;
            case Op::kLoop:
            case Op::kLazyLoop: {
                u32 count = registers_[first];
                if (count < now.least) break;
                if (count == now.most || (count && registers_[first + 1] == at))  // an empty round is the last
                    next = now.target;
                else
                    push({now.op == Op::kLoop ? now.target : std::exchange(next, now.target), at, at});
                break;
            }
            case Op::kCountRound:
                set(first, registers_[first] + 1);
                set(first + 1, at);
                break;
            case Op::kOpenGroup:
                set(first, at);
                break;
            case Op::kCloseGroup:
                set(first + 1, std::min(registers_[first], at));
                set(first + 2, std::max(registers_[first], at));
                break;
            case Op::kReadGroup:
                holds = read_group(now, at);
                break;
            case Op::kSearchStart:
                holds = at == search_start_;
                break;
        }
        if (!holds && !go_back(floor, next, at)) return kNone;
    }
}

}  // namespace tomak
