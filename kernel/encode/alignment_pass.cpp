#include "encode/alignment_pass.h"

namespace tomak {
namespace {

class AlignmentPass {
  public:
    AlignmentPass(const Encoder& encoder, Worker& worker, Detail detail)
        : encoder_(encoder), worker_(worker), resolver_(encoder, worker, detail), detail_(detail) {}

    void add_segment(const u8* segment, size_t size, Place place, Guard guard) {
        size_t begin = resolver_.begin_segment(guard);
        encoder_.parts().cutter.for_each_window(segment, size, [&](const u32* bounds, size_t count) {
            for (size_t i = 0; i < count; ++i)
                resolver_.add(segment + bounds[i], bounds[i + 1] - bounds[i],
                              {u8(std::exchange(place, Place::kInside))});
            resolver_.resolve([](const Chunk&) {},
                              [&](const Chunk& chunk) { write(chunk.values.wide(), chunk.values.count); });
        });
        resolver_.end_segment(begin);
        done_ = segment + size;
    }

    void add_token(const u8* left, const u8* right, u32 id) {
        if (detail_ == Detail::kSpellings)
            worker_.spellings.emplace_back(worker_.out.size() / kAlignmentWidth,
                                           utf8::decode({reinterpret_cast<const char*>(left), size_t(right - left)}));
        if (done_ && left < done_) chars_ -= utf8::count(left, done_);  // spaces that the last token absorbed
        u32 token[] = {id, chars_, u32(chars_ + utf8::count(left, right)), words_++};
        worker_.out.append(token, kAlignmentWidth);
        chars_ = token[2];
        in_word_ = false;
        done_ = right;
    }

  private:
    void write(const u32* alignment, size_t size) {
        words_ -= !encoder_.parts().cuts_part_words && in_word_ && alignment[kStartsInText];
        Four shift = {0, chars_, chars_, words_};
        u32* to = worker_.out.room(size);
        for (size_t at = kHeaderSize; at < size; at += kAlignmentWidth, to += kAlignmentWidth)
            store(to, load<Four>(alignment + at) + shift);
        worker_.out.end_at(to);
        chars_ += alignment[kChars];
        words_ += alignment[kWords];
        if (alignment[kWords]) in_word_ = alignment[kEndsInText] & 1;  // the cache may keep a count in its top byte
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

void align(const Encoder& encoder, Text text, Detail detail, Worker& worker) {
    AlignmentPass pass(encoder, worker, detail);
    worker.utf8.clear();
    encoder.for_each_segment(
        text, worker.utf8, [&](auto... segment) { pass.add_segment(segment...); },
        [&](auto... token) { pass.add_token(token...); });
}

}  // namespace tomak
