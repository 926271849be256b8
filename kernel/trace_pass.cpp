#include "trace_pass.h"

namespace tomak {
namespace {

class TracePass {
  public:
    TracePass(const Encoder& encoder, Worker& worker, Detail detail)
        : encoder_(encoder), worker_(worker), resolver_(encoder, worker, detail), detail_(detail) {}

    void add_segment(const u8* segment, size_t size, Place place) {
        size_t begin = resolver_.begin_segment();
        encoder_.parts().cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
            for (size_t i = 0; i < count; ++i)
                resolver_.add(segment + bounds[i], bounds[i + 1] - bounds[i], std::exchange(place, Place::kInside));
            resolver_.resolve([](const Chunk&) {},
                              [&](const Chunk& chunk) { write(chunk.values.wide(), chunk.values.count); });
        });
        resolver_.end_segment(begin);
        done_ = segment + size;
    }

    void add_token(const u8* left, const u8* right, u32 id) {
        if (detail_ == Detail::kSpelledTrace)
            worker_.spellings.emplace_back(worker_.out.size() / kTraceWidth,
                                           utf8::decode({reinterpret_cast<const char*>(left), size_t(right - left)}));
        if (done_ && left < done_) chars_ -= utf8::count(left, done_);  // spaces that the last token absorbed
        u32 token[] = {id, chars_, u32(chars_ + utf8::count(left, right)), words_++};
        worker_.out.append(token, kTraceWidth);
        chars_ = token[2];
        in_word_ = false;
        done_ = right;
    }

  private:
    void write(const u32* trace, size_t size) {
        words_ -= !encoder_.parts().cuts_part_words && in_word_ && trace[kStartsInText];
        Four shift = {0, chars_, chars_, words_};
        u32* to = worker_.out.room(size);
        for (size_t at = kHeaderSize; at < size; at += kTraceWidth, to += kTraceWidth)
            store(to, load<Four>(trace + at) + shift);
        worker_.out.end_at(to);
        chars_ += trace[kChars];
        words_ += trace[kWords];
        if (trace[kWords]) in_word_ = trace[kEndsInText] & 1;  // the cache may keep a count in its top byte
    }

    const Encoder& encoder_;
    Worker& worker_;
    Resolver resolver_;
    Detail detail_;
    const u8* done_ = nullptr;
    u32 chars_ = 0, words_ = 0;
    bool in_word_ = false;
};

}  // namespace

void trace(const Encoder& encoder, Text text, Detail detail, Worker& worker) {
    TracePass pass(encoder, worker, detail);
    worker.utf8.clear();
    encoder.for_each_segment(
        text.append_utf8(worker.utf8), text.continued, [&](auto... segment) { pass.add_segment(segment...); },
        [&](auto... token) { pass.add_token(token...); });
}

}  // namespace tomak
