// A decoder that leaves Python nothing to do.
#pragma once

#include "bindings/convert.h"
#include "output/decoder.h"

namespace tomak::bindings {

// A str for each id, made when it is first asked for, or each time if there is no GIL. Strings take part in no cycles.
class Strings {
  public:
    template <class Make>
    nb::object get(u32 id, Make make) {
        if (!kHasGil) return make();
        if (id >= strings_.size()) strings_.resize(std::bit_ceil(size_t{id} + 1));
        if (!strings_[id].is_valid()) {
            nb::object made = make();
            strings_[id] = std::move(made);
        }
        return strings_[id];
    }

  private:
    std::vector<nb::object> strings_;
};

struct QuickDecoder {
    struct Strip {  // of an ASCII character, from the start of the whole text
        u8 byte;
        size_t most;
    };

    const Decoder& decoder;
    std::string errors;
    std::vector<Strip> strips;
    Strings middles = {};  // each token's text in the middle of a text, or None if it is no whole characters

    nb::object text_of(std::span<const u8> bytes) const {
        for (auto [byte, most] : strips)
            for (; most && !bytes.empty() && bytes[0] == byte; --most) bytes = bytes.subspan(1);
        const char* start = bytes.empty() ? "" : reinterpret_cast<const char*>(bytes.data());
        return checked(PyUnicode_DecodeUTF8(start, bytes.size(), errors.c_str()));
    }

    nb::object decoded(std::span<const u32> ids, bool skip_special) const {
        Buffer<u8> bytes;
        decoder.decode(ids, skip_special, bytes);
        return text_of(bytes);
    }

    nb::object middle(u32 id) {
        return middles.get(id, [&]() -> nb::object {
            std::string_view bytes = decoder.middle(id);
            if (!utf8::is_valid(utf8::bytes(bytes), bytes.size())) return nb::none();
            return checked(PyUnicode_DecodeUTF8(bytes.data(), bytes.size(), nullptr));
        });
    }
};

// The bytes of any sequence of ids. Raises if it is none.
Buffer<u8> decode_any(const Decoder& decoder, nb::handle ids, bool skip_special);

// A str for each row of ids.
nb::object decode_batch(const QuickDecoder& quick, nb::tuple rows, bool skip_special, nb::callable count_threads);

}  // namespace tomak::bindings
