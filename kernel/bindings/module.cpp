#include <chrono>

#include "base/parallel.h"
#include "bindings/convert.h"

namespace tomak::bindings {

void bind_training(nb::module_& module);

static nb::object error_class(const char* name) { return nb::module_::import_("tomak.errors").attr(name); }

void raise(const char* error, nb::handle message) {
    PyErr_SetObject(error_class(error).ptr(), message.ptr());
    throw nb::python_error();
}

std::u32string to_chars(nb::handle string) {
    Text text = to_text(string);
    std::u32string chars(text.size, 0);
    for (size_t at = 0; at < text.size; ++at)
        require(utf8::is_scalar(chars[at] = text[at]), "a string holds a lone surrogate");
    return chars;
}

std::function<void()> signal_poller() {
    using Clock = std::chrono::steady_clock;
    return [last = Clock::time_point()]() mutable {
        if (last == Clock::time_point()) last = Clock::now();
        if (Clock::now() - last < std::chrono::milliseconds(100)) return;
        WithGil gil;
        if (PyErr_CheckSignals() < 0) throw nb::python_error();
        last = Clock::now();
    };
}

}  // namespace tomak::bindings

NB_MODULE(_kernel, module) {
    using namespace tomak;
    using namespace tomak::bindings;
    // Tokenizers that are still alive at exit are no leak.
    nb::set_leak_warnings(false);
    prepare_to_throw();
    nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
        try {
            std::rethrow_exception(thrown);
        } catch (const std::invalid_argument& error) {
            PyErr_SetString(error_class("InvalidValueError").ptr(), error.what());
        }
    });
    nb::exception<InvalidText>(module, "InvalidText");
    module.def("instruction_sets", &simd::available);
    module.def("use_instruction_set", &simd::select);
    bind_enums(module);
    bind_steps(module);
    bind_range_sets(module);
    bind_vocabulary(module);
    bind_models(module);
    bind_rows(module);
    bind_encoder(module);
    bind_shortcut(module);
    bind_quick_encode(module);
    bind_quick_call(module);
    bind_decoder(module);
    bind_quick_text(module);
    bind_quick_places(module);
    bind_records(module);
    bind_training(module);
}
