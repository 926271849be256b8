#include "encode/cache.h"

#include <forward_list>
#include <mutex>

#include "base/slots.h"

#if !defined(_WIN32)
#include <pthread.h>
#endif

namespace tomak::cache {
namespace {

constexpr size_t kFirstSize = 1 << 10, kReportEvery = 64;

// Guards the rare steps: changing tables, and taking arena blocks. A fork waits until it is free.
std::mutex mutex;
std::atomic<u32> process = 1;  // changes in a forked child, whose other threads are gone

#if !defined(_WIN32)
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { ++process, mutex.unlock(); });
#endif

struct Arena {
    std::forward_list<Slots<u32>> blocks;
    std::atomic<size_t> bytes = 0;

    std::span<u32> take(size_t least, size_t budget) {
        // A block is a whole huge page, or too small to get one.
        size_t size = std::min(bytes.load(), budget / 32);
        Slots<u32> block(
            std::max(least, (size >= kHugePage ? kHugePage : std::clamp(size, kHugePage / 512, kHugePage / 8)) / 4));
        bytes += 4 * block.size();
        std::lock_guard lock(mutex);
        return blocks.emplace_front(std::move(block));
    }
};

bool fit_16_bits(std::span<const u32> values) {
    u32 bits = 0;
    for (u32 value : values) bits |= value;
    return bits >> 16 == 0;
}

// Returns the end of what it wrote.
u8* write(std::span<const u32> values, bool narrow, u32* to) {
    if (!narrow) return reinterpret_cast<u8*>(std::ranges::copy(values, to).out);
    auto* at = reinterpret_cast<u8*>(to);
    for (u16 value : values) store(at, value), at += sizeof value;
    return at;
}

}  // namespace

// The entries of one generation.
struct Store {
    Store(size_t size, std::shared_ptr<Arena> arena)
        : size(size), entries(size + Handle::kProbes + 2), arena(std::move(arena)) {}

    Handle::View view() const { return {entries.begin(), std::countl_zero(u64{size}) + 2}; }
    size_t bytes() const { return size * sizeof(Entry) + arena->bytes.load(std::memory_order_relaxed); }

    // No other thread can see this table yet.
    void copy_from(const Store& old) {
        size_t count = 0;
        for (const Entry& entry : old.entries) {
            u64 high = entry.high.load(std::memory_order_acquire);
            if (high == Entry::kFree || high == Entry::kBeingWritten) continue;
            auto* slot = const_cast<Entry*>(view().line({entry.low.load(std::memory_order_relaxed), high}));
            for (Entry* last = slot + Handle::kProbes - 1; slot < last && slot->high.load(std::memory_order_relaxed);)
                ++slot;
            std::memcpy(static_cast<void*>(slot), &entry, sizeof entry);
            ++count;
        }
        used = count;
    }

    const size_t size;
    Slots<Entry> entries;
    const std::shared_ptr<Arena> arena;
    alignas(64) std::atomic<size_t> used = 0;
};

struct Table {
    std::shared_ptr<Store> store, older;  // the second may be null
    std::atomic<bool> replaced = false;
    std::atomic<u32> replacing = 0;  // the process in which a thread is making the next table
    std::atomic<size_t> budget = 0;

    Table(size_t size, std::shared_ptr<Arena> arena, std::shared_ptr<Store> older)
        : store(std::make_shared<Store>(size, std::move(arena))), older(std::move(older)) {}

    size_t bytes() const { return store->bytes() + (older ? older->bytes() : 0); }
};

static std::shared_ptr<Table> new_generation(std::shared_ptr<Store> last, size_t budget) {
    size_t room = budget - std::min(budget, last->bytes());
    size_t size = std::min(last->size, std::bit_floor(room * 2 / 3 / sizeof(Entry)));  // the rest is for its arena
    return std::make_shared<Table>(std::max(size, kFirstSize), std::make_shared<Arena>(),
                                   size < kFirstSize ? nullptr : std::move(last));
}

void Handle::take(std::shared_ptr<Table> table) {
    if (!table || !table_ || table->store->arena != table_->store->arena) free_space_ = {};
    table_ = std::move(table);
    view_ = table_ ? table_->store->view() : View{};
    older_ = table_ && table_->older ? table_->older->view() : View{};
    unreported_ = 0;
}

void Handle::release_if_replaced() {
    if (table_ && table_->replaced) take(nullptr);
}

void Handle::refresh(Shared& shared) {
    if (!table_ || table_->replaced) {
        std::unique_lock lock(mutex);
        if (!shared.table_) shared.table_ = std::make_shared<Table>(kFirstSize, std::make_shared<Arena>(), nullptr);
        auto current = shared.table_;
        lock.unlock();
        take(std::move(current));
    }
    size_t budget = shared.budget_.load(std::memory_order_relaxed);
    if (table_->budget.load(std::memory_order_relaxed) != budget) table_->budget = budget;
    const Store& store = *table_->store;
    size_t used = store.used.load(std::memory_order_relaxed), larger = store.size * (store.size < (1 << 18) ? 4 : 2);
    accepting_ = table_->bytes() <= budget;
    if (!budget || (accepting_ && used <= store.size / 2 && store.bytes() <= budget / 4 * 3)) return;
    if (used > store.size / 2 && table_->bytes() + larger * sizeof(Entry) <= budget) return replace(shared, larger);
    // A generation ends before it leaves the next one no room.
    if (!accepting_ || used > store.size / 4 * 3 || store.bytes() > budget / 4 * 3) replace(shared, 0);
}

bool Handle::reserve(Shared& shared, size_t count) {
    refresh(shared);
    size_t size = std::bit_ceil(4 * count);
    if (size <= table_->store->size || table_->bytes() + size * sizeof(Entry) > table_->budget) return false;
    replace(shared, size);
    return true;
}

// By a copy of this size, or by a new generation if it is 0. Other threads go on with the old table meanwhile.
void Handle::replace(Shared& shared, size_t size) {
    if (table_->replacing.exchange(process) == process) return;
    try {
        size_t budget = table_->budget;
        const std::shared_ptr<Store>& store = table_->store;
        auto next = size ? std::make_shared<Table>(size, store->arena, table_->older) : new_generation(store, budget);
        if (size) next->store->copy_from(*store);
        next->budget = budget;
        {
            std::lock_guard lock(mutex);
            shared.table_ = next;
            table_->replaced = true;
        }
        take(std::move(next));
    } catch (const std::bad_alloc&) {
        table_->replacing = 0;
        throw;
    }
}

Values Handle::promote(Key key, const u8* chunk, size_t size) {
    Values values = find_in(older_, key, chunk, size);
    if (!values.data) return values;
    u32 copy[16 * kLongestChunk];
    for (size_t at = 0; at < values.count; ++at)
        copy[at] = values.is_narrow ? load<u16>(values.narrow() + at) : load<u32>(values.wide() + at) & (kIdLimit - 1);
    insert(key, chunk, size, {copy, values.count});
    return values;
}

void Handle::insert(Key key, const u8* chunk, size_t size, std::span<const u32> values) {
    if (!accepting_ || size > kLongestChunk || values.size() > 16 * kLongestChunk) return;
    u64 count = values.size(), first, last;
    bool narrow = count > kInline && fit_16_bits(values);
    u64 form = narrow ? Entry::kNarrow : 0;
    size_t space = 0;
    if (size <= kLongestKey && count <= (narrow ? kInlineNarrow : kInline)) {
        u32 ids[kInline] = {};
        write(values, narrow, ids);
        first = ids[0] | u64{ids[1]} << 32;
        last = ids[2] | u64{ids[3]} << 32 | (form | count) << 56;
    } else {
        size_t copied = size > kLongestKey ? size : 0;
        space = (count * (narrow ? 2 : 4) + copied + 3) / 4;
        if (free_space_.size() < space) free_space_ = table_->store->arena->take(space, table_->budget);
        std::copy_n(chunk, copied, write(values, narrow, free_space_.data()));
        first = reinterpret_cast<std::uintptr_t>(free_space_.data());
        last = count | u64{size} << 32 | (form | Entry::kSpilled) << 56;
    }
    auto* entry = const_cast<Entry*>(view_.line(key));
    for (Entry* end = entry + kProbes; entry < end; ++entry) {
        u64 found = entry->high.load(std::memory_order_relaxed);
        if (found != Entry::kFree || !entry->high.compare_exchange_strong(found, Entry::kBeingWritten)) continue;
        entry->low.store(key.low, std::memory_order_relaxed);
        entry->value[0].store(first, std::memory_order_relaxed);
        entry->value[1].store(last, std::memory_order_relaxed);
        entry->high.store(key.high, std::memory_order_release);
        free_space_ = free_space_.subspan(space);
        if (++unreported_ == kReportEvery) table_->store->used += std::exchange(unreported_, 0);
        return;
    }
}

}  // namespace tomak::cache
