// A fixed array for a hash table: aligned to cache lines, and to huge pages when it is large.
#pragma once

#include <memory>

#include "base/buffer.h"

namespace tomak {

// Filled memory. A large block comes straight from the system: malloc would keep it after it is freed.
class Allocation {
  public:
    Allocation(size_t bytes, int fill) {
        if (bytes > PTRDIFF_MAX / 2) throw std::bad_alloc();
#if defined(__linux__) && !defined(__SANITIZE_ADDRESS__)
        if (bytes >= kWorthHugePage) {
            map(bytes, fill);
            return;
        }
#endif
        memory_ = {std::malloc(bytes + 64), {0}};
        if (!memory_) throw std::bad_alloc();
        std::memset(data_ = aligned(64), fill, bytes);
    }
    void* data() const { return data_; }

  private:
    static constexpr size_t kWorthHugePage = kHugePage / 2;

    u8* aligned(size_t alignment) const {
        return static_cast<u8*>(memory_.get()) + (-reinterpret_cast<std::uintptr_t>(memory_.get()) & (alignment - 1));
    }

#if defined(__linux__)
    void map(size_t bytes, int fill) {
        size_t size = bytes + 2 * kHugePage;
        void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc();
        memory_ = {memory, {size}};
        data_ = aligned(kHugePage);
        prefer_huge_pages(data_, (bytes + kHugePage - kWorthHugePage) / kHugePage * kHugePage);
        if (fill) std::memset(data_, fill, bytes);
        // A page that is read before it is written faults twice.
        for (size_t at = 0; !fill && at < bytes; at += 4096) static_cast<volatile u8*>(data_)[at] = 0;
    }
#endif

    struct Release {
        size_t mapped_bytes;
        void operator()(void* memory) const {
#if defined(__linux__)
            if (mapped_bytes) return void(munmap(memory, mapped_bytes));
#endif
            std::free(memory);
        }
    };
    std::unique_ptr<void, Release> memory_{nullptr, Release{0}};
    u8* data_;
};

template <class T>
class Slots {
  public:
    explicit Slots(size_t count = 0, int fill = 0) : allocation_(count * sizeof(T), fill), size_(count) {}
    T& operator[](size_t index) const { return begin()[index]; }
    T* begin() const { return static_cast<T*>(allocation_.data()); }
    T* end() const { return begin() + size_; }
    size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }

  private:
    Allocation allocation_;
    size_t size_;
};

}  // namespace tomak
