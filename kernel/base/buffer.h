// A growable array of plain values. Unlike std::vector it leaves new space uninitialized, so hot
// loops can reserve once, write through a pointer and set the size afterwards.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <span>
#include <stdexcept>
#include <utility>

#if defined(__linux__)
#include <sys/mman.h>
#endif

namespace tomak {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
using std::size_t;
using Chars = std::span<const char32_t>;

struct Span {
    u32 begin, end;
};

constexpr u32 kNone = ~u32{0};
constexpr u32 kIdLimit = 1 << 24;  // the cache keeps a count in the top byte of an id

inline void require(bool condition, const char* problem) {
    if (!condition) throw std::invalid_argument(problem);
}

template <class T>
T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
}

template <class T>
void store(void* to, T value) {
    std::memcpy(to, &value, sizeof value);
}

using Four = u32 __attribute__((vector_size(16)));

constexpr size_t kHugePage = 2 << 20;

// Page faults and TLB misses cost more than the look-ups in a large table.
inline void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#if defined(__linux__)
    if (bytes < kHugePage) return;
    auto start = reinterpret_cast<std::uintptr_t>(memory);
    madvise(reinterpret_cast<void*>(start & ~std::uintptr_t{4095}), bytes + (start & 4095), MADV_HUGEPAGE);
#endif
}

template <class T>
class Buffer {
  public:
    Buffer() = default;
    Buffer(Buffer&& other) noexcept { swap(other); }
    Buffer& operator=(Buffer other) noexcept {
        swap(other);
        return *this;
    }
    ~Buffer() { std::free(data_); }

    void swap(Buffer& other) noexcept {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* data() const { return data_; }
    T* begin() const { return data_; }
    T* end() const { return data_ + size_; }
    operator std::span<const T>() const { return {data_, size_}; }
    T& back() const { return data_[size_ - 1]; }
    T& operator[](size_t index) const { return data_[index]; }
    size_t size() const { return size_; }
    size_t capacity() const { return capacity_; }
    bool empty() const { return size_ == 0; }

    // Where `count` more values may be written; `end_at` then says how many were.
    T* room(size_t count) {
        if (capacity_ - size_ < count) [[unlikely]]
            set_capacity(std::max({size_ + count, capacity_ + capacity_ / 2, size_t{64}}));
        return end();
    }
    void end_at(const T* end) { size_ = end - data_; }
    void clear() { size_ = 0; }
    void resize(size_t size) {
        if (size > size_) room(size - size_);
        size_ = size;
    }
    void push(T value) {
        *room(1) = value;
        ++size_;
    }
    void append(const T* values, size_t count) {
        std::copy_n(values, count, room(count));
        size_ += count;
    }

    [[gnu::noinline]] void set_capacity(size_t capacity) {
        if (capacity > PTRDIFF_MAX / sizeof(T)) throw std::bad_alloc();
        void* moved = std::realloc(static_cast<void*>(data_), std::max<size_t>(capacity, 1) * sizeof(T));
        if (!moved) throw std::bad_alloc();
        data_ = static_cast<T*>(moved);
        capacity_ = capacity;
        prefer_huge_pages(moved, capacity * sizeof(T));
    }

  private:
    T* data_ = nullptr;
    size_t size_ = 0, capacity_ = 0;
};

constexpr u64 kGolden = 0x9E3779B97F4A7C15, kSilver = 0xD6E8FEB86659FD93;

// The high bits of the result are well mixed.
inline u64 mix(u64 first, u64 second) {
    first *= kGolden;
    return ((first ^ first >> 32) + second) * kSilver;
}

}  // namespace tomak
