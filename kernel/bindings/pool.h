#pragma once

#include "../encoder.h"

namespace tomak::bindings {

inline size_t cache_budget = 64 << 20;

// An encoder with its idle workers. The GIL guards the pool, so a fork never finds it locked.
struct PooledEncoder {
    Encoder encoder;
    std::vector<std::shared_ptr<Worker>> idle;
};

class Loan {
  public:
    explicit Loan(PooledEncoder& pool) : pool_(pool) {
        if (pool.idle.empty()) pool.idle.push_back(std::make_shared<Worker>());
        worker_ = std::move(pool.idle.back());
        pool.idle.pop_back();
        worker_->id_cache.set_budget(cache_budget);
        worker_->trace_cache.set_budget(cache_budget / 4);
    }
    Loan(Loan&&) = default;
    ~Loan() {
        if (!worker_) return;
        worker_->shed_large_buffers();
        try {
            pool_.idle.push_back(std::move(worker_));
        } catch (const std::bad_alloc&) {  // losing a cache is harmless
        }
    }
    Worker& operator*() const { return *worker_; }

  private:
    PooledEncoder& pool_;
    std::shared_ptr<Worker> worker_;
};

}  // namespace tomak::bindings
