#include "bindings/convert.h"
#include "bindings/pool.h"
#include "bindings/utf8_texts.h"
#include "encode/batch.h"

namespace tomak::bindings {
namespace {

using namespace nb::literals;

void learn_words(PooledEncoder& self, size_t threads) {
    {
        std::lock_guard lock(self.mutex);
        self.set_budgets();
    }
    WithoutGil released;
    learn_common_words(self.encoder, threads);
}

using Spans = std::vector<std::pair<u32, u32>>;

std::vector<Span> to_spans(const Spans& given) {
    std::vector<Span> spans;
    for (auto [begin, end] : given) {
        require(begin < end && (spans.empty() || spans.back().end <= begin), "guarded spans must be in order");
        spans.push_back({begin, end});
    }
    return spans;
}

// A tuple keeps its strings alive, whatever other threads do meanwhile.
std::vector<Text> read_texts(nb::handle given, bool takes_bytes) {
    if (nb::isinstance<Utf8Texts>(given)) return nb::cast<const Utf8Texts&>(given).texts;
    std::vector<Text> texts;
    texts.reserve(nb::len(given));
    for (nb::handle text : nb::cast<nb::tuple>(given)) texts.push_back(str_or_bytes(text, takes_bytes));
    return texts;
}

Rows encode(PooledEncoder& self, nb::handle given, bool takes_bytes, nb::callable count_threads, Detail detail,
            std::optional<size_t> enough, bool keep_ids, std::vector<u32> before, std::vector<u32> after, u64 seed,
            bool continued, const std::vector<Spans>& guarded) {
    std::vector<Text> texts = read_texts(given, takes_bytes);
    require(guarded.empty() || guarded.size() == texts.size(), "each text needs its guarded spans");
    size_t chars = 0;
    for (const Text& text : texts) chars += text.size;
    std::vector<std::vector<Span>> spans;
    for (const Spans& each : guarded) spans.push_back(to_spans(each));
    for (size_t row = 0; row < spans.size(); ++row) texts[row].guard.spans = spans[row].empty() ? nullptr : &spans[row];
    if (continued && !texts.empty()) texts[0].continued = true;
    size_t threads = threads_worth_starting(texts);
    if (threads > 1) threads = std::clamp<size_t>(nb::cast<size_t>(call(count_threads)), 1, threads);

    std::vector<Loan> loans;
    std::vector<Worker*> workers;
    while (workers.size() < threads) workers.push_back(&*loans.emplace_back(self));
    BatchOptions options{detail, enough.value_or(SIZE_MAX), keep_ids, std::move(before), std::move(after), seed};
    std::optional<WithoutGil> released;
    if (chars >= kWorthReleasing || threads > 1) released.emplace();
    return encode_batch(self.encoder, texts, options, workers, signal_poller());
}

// For tests, which must know that the cuts they check were made.
size_t count_inner_cuts(const PooledEncoder& self, nb::str text) {
    Buffer<u8> space;
    std::span<const u8> bytes = to_text(text).append_utf8(space);
    size_t cuts = 0;
    self.encoder.parts().cutter.for_each_window(
        bytes.data(), bytes.size(), Cutter::Inner::kMarked, [&](const u32* bounds, size_t count, bool) {
            cuts += std::count_if(bounds, bounds + count, [](u32 bound) { return bound & Cutter::kInner; });
        });
    return cuts;
}

}  // namespace

void bind_encoder(nb::module_& module) {
    nb::class_<Utf8Texts>(module, "Utf8Texts")
        .def(nb::init())
        .def("__len__", [](const Utf8Texts& self) { return self.texts.size(); })
        .def("__getitem__",
             [](const Utf8Texts& self, size_t row) {
                 if (row >= self.texts.size()) throw nb::index_error();
                 return nb::bytes(self.texts[row].data, self.texts[row].size);
             })
        .def("extend", [](Utf8Texts& self, Array<u8> data, const Array<i64>& starts) {
            std::span<const i64> bounds = view(starts);
            require(std::ranges::is_sorted(bounds) &&
                        (bounds.empty() || (bounds[0] >= 0 && size_t(bounds.back()) <= data.size())),
                    "the texts lie outside their buffer");
            self.buffers.push_back(data);
            for (size_t at = 1; at < bounds.size(); ++at)
                self.texts.push_back({data.data() + bounds[at - 1], size_t(bounds[at] - bounds[at - 1]), 0, false});
        });
    nb::class_<Cutter>(module, "Cutter")
        .def("__init__", [](Cutter* self, CodeTable pairs, nb::bytes kinds, nb::bytes context) {
            auto view = [](nb::bytes& bytes) { return std::span(static_cast<const u8*>(bytes.data()), bytes.size()); };
            new (self) Cutter(std::move(pairs), view(kinds), view(context));
        });
    nb::class_<PooledEncoder>(module, "Encoder")
        .def(
            "__init__",
            [](PooledEncoder* self, std::shared_ptr<const AddedTokens> raw_tokens, std::vector<steps::StepPtr> steps,
               ModelPtr model, Cutter cutter, bool cuts_part_words, bool words_get_a_prefix, bool repeatable,
               size_t cache_budget) {
                for (const auto& step : steps) require(step != nullptr, "a step is missing");
                new (self) PooledEncoder{Encoder({std::move(raw_tokens), std::move(steps), std::move(model),
                                                  std::move(cutter), cuts_part_words, words_get_a_prefix, repeatable}),
                                         std::min(cache_budget, size_t{1} << 33)};
            },
            "raw_tokens"_a.none(), "steps"_a, "model"_a, "cutter"_a, "cuts_part_words"_a, "words_get_a_prefix"_a,
            "repeatable"_a, "cache_budget"_a)
        .def(
            "with_raw_tokens",
            [](const PooledEncoder& self, std::shared_ptr<const AddedTokens> raw_tokens) {
                return new PooledEncoder{self.encoder.with_raw_tokens(std::move(raw_tokens)), self.cache_budget};
            },
            "raw_tokens"_a.none(), nb::rv_policy::take_ownership)
        .def("count_misses",
             [](PooledEncoder& self) { return (*Loan(self)).all_misses; })  // of the worker that was used last
        .def("count_look_ups", [](PooledEncoder& self) { return (*Loan(self)).all_look_ups; })
        .def("count_inner_cuts", &count_inner_cuts)
        .def("learn_common_words", &learn_words)
        .def("encode", &encode, "texts"_a, "takes_bytes"_a, "count_threads"_a, "detail"_a, "enough"_a.none(),
             "keep_ids"_a, "before"_a, "after"_a, "seed"_a, "continued"_a, "guarded"_a)
        .def("next_break",
             [](PooledEncoder& self, nb::str text, size_t at) { return self.encoder.next_break(to_text(text), at); });
}

}  // namespace tomak::bindings
