// The quickest call, from one short text to its Encoding. Made in Python, that object costs as much as the tokens.
#include "../id_pass.h"
#include "convert.h"
#include "pool.h"

namespace tomak::bindings {
namespace {

constexpr size_t kLongest = 1 << 15;  // longer texts are worth sharing among threads

// What an Encoding gets its details from, and the ids before and after the text.
using Template = std::tuple<nb::object, std::vector<u32>, std::vector<u32>>;

class ShortTexts {
  public:
    ShortTexts(PooledEncoder& pool, nb::type_object encoding, Template bare, Template framed)
        : pool_(pool),
          encoding_(encoding),
          slots_{encoding.attr("_origin"), encoding.attr("_key"), encoding.attr("_text")},
          templates_{std::move(bare), std::move(framed)} {
        for (nb::handle slot : slots_) require(Py_IS_TYPE(slot.ptr(), &PyMemberDescr_Type), "a slot is missing");
    }

    // None for anything but a short, valid text.
    nb::object encode(nb::handle string, bool bare) {
        if (!PyUnicode_CheckExact(string.ptr()) || to_text(string).size >= kLongest) return nb::none();
        const Template& chosen = templates_[!bare];
        try {
            nb::bytes ids = packed_ids(to_text(string), std::get<1>(chosen), std::get<2>(chosen));
            nb::handle values[] = {std::get<0>(chosen), ids, string};
            nb::object encoding = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(encoding_.ptr()), 0));
            for (int i = 0; i < 3; ++i)
                if (PyMemberDescr_Type.tp_descr_set(slots_[i].ptr(), encoding.ptr(), values[i].ptr()) < 0)
                    throw nb::python_error();
            return encoding;
        } catch (const SurrogateFound&) {
            return nb::none();
        }
    }

    static int traverse(PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        if (nb::inst_ready(self))
            for (const Template& each : nb::inst_ptr<ShortTexts>(self)->templates_) Py_VISIT(std::get<0>(each).ptr());
        return 0;
    }

  private:
    nb::bytes packed_ids(Text text, std::span<const u32> before, std::span<const u32> after) {
        Loan loan(pool_);
        Buffer<u32>& out = (*loan).out;
        out.clear();
        {
            std::optional<nb::gil_scoped_release> released;
            if (text.size >= kWorthReleasing) released.emplace();
            IdPass pass(pool_.encoder, *loan);
            pass.add(before);
            pass.add(text);
            pass.add(after);
            pass.settle();
        }
        for (u32 id : std::span(out.data(), std::min(out.size(), kIntsAhead))) prefetch_int(id);
        return nb::bytes(out.data(), out.size() * sizeof(u32));
    }

    PooledEncoder& pool_;
    nb::object encoding_, slots_[3];
    Template templates_[2];
};

}  // namespace

void bind_short_texts(nb::module_& module) {
    static PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(ShortTexts::traverse)}, {0, nullptr}};
    nb::class_<ShortTexts>(module, "ShortTexts", nb::type_slots(slots))
        .def(nb::init<PooledEncoder&, nb::type_object, Template, Template>(), nb::keep_alive<1, 2>())
        .def("encode", &ShortTexts::encode);
    module.def("unpack_ids", [](nb::bytes packed) {
        return to_list(static_cast<const u32*>(packed.data()), packed.size() / sizeof(u32));
    });
}

}  // namespace tomak::bindings
