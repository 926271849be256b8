// Lets long loops say how far they are. The listener may throw to stop them, as it does for Ctrl-C.
#pragma once

#include <chrono>
#include <functional>

#include "base/buffer.h"

namespace tomak::training {

class Progress {
  public:
    using Listener = std::function<void(const char* phase, u64 done, u64 total)>;
    explicit Progress(Listener listener) : listener_(std::move(listener)) {}

    u64 done = 0;

    void begin(const char* phase, u64 total) {
        phase_ = phase, total_ = total, done = 0;
        listener_(phase_, done, total_);
    }

    // Cheap enough for an inner loop, or for the comparison of a long sort. Only the calling thread may tick.
    void tick(size_t work = 1) {
        if ((work_ += work) >= kWorkPerLook) [[unlikely]]
            poll();
    }

    [[gnu::noinline]] void poll() {
        work_ = 0;
        if (Clock::now() - last_ < std::chrono::milliseconds(100)) return;
        listener_(phase_, done, total_);
        last_ = Clock::now();
    }

  private:
    using Clock = std::chrono::steady_clock;
    static constexpr size_t kWorkPerLook = 1 << 15;

    Listener listener_;
    const char* phase_ = "";
    u64 total_ = 0;
    size_t work_ = 0;
    Clock::time_point last_ = Clock::now();
};

}  // namespace tomak::training
