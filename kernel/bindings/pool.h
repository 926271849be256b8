#pragma once

#include "bindings/gil.h"
#include "encode/encoder.h"
#include "encode/worker.h"

namespace tomak::bindings {

constexpr size_t kMostBudgets = 8;

// Below this many characters, handing the GIL over costs more than the work.
constexpr size_t kWorthReleasing = 1024;

// An encoder with its idle workers.
struct PooledEncoder {
    Encoder encoder;
    size_t cache_budget;  // in bytes, for each thread that has worked at once, up to kMostBudgets of them
    std::vector<std::shared_ptr<Worker>> idle = {};
    size_t loans = 0, most_loans = 1;
    BriefMutex mutex = {};  // for the three above

    // The caller holds the mutex.
    void set_budgets() const {
        size_t budget = cache_budget * std::min(most_loans, kMostBudgets);
        encoder.caches().ids.raise_budget(budget);
        encoder.caches().alignments.raise_budget(budget / 2);
    }
};

class Loan {
  public:
    explicit Loan(PooledEncoder& pool) : pool_(pool) {
        std::lock_guard lock(pool.mutex);
        if (pool.idle.empty()) pool.idle.push_back(std::make_shared<Worker>());
        worker_ = std::move(pool.idle.back());
        pool.idle.pop_back();
        pool.most_loans = std::max(pool.most_loans, ++pool.loans);
        pool.set_budgets();
    }
    Loan(Loan&&) = default;
    ~Loan() {
        if (!worker_) return;
        worker_->shed_large_buffers();
        std::lock_guard lock(pool_.mutex);
        --pool_.loans;
        try {
            pool_.idle.push_back(std::move(worker_));
        } catch (const std::bad_alloc&) {  // losing a worker is harmless
        }
        if (!pool_.loans)
            for (auto& worker : pool_.idle)
                worker->id_cache.release_if_replaced(), worker->alignment_cache.release_if_replaced();
    }
    Worker& operator*() const { return *worker_; }

  private:
    PooledEncoder& pool_;
    std::shared_ptr<Worker> worker_;
};

}  // namespace tomak::bindings
