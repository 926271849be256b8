// Reads the vocabulary and merges of a tokenizer.json without making a Python object for each token.
#pragma once

#include "vocabulary/vocabulary.h"

namespace tomak {

struct Tables {
    Vocabulary vocabulary;
    std::optional<Buffer<u32>> merges;     // the left, right and resulting id of each
    std::optional<Buffer<double>> scores;  // by id, if the vocabulary is a list
    std::string rest;                      // the file with its tables emptied; it has not been checked
    Buffer<double> rounded_scores;
};

// Nothing if the tables are in any way unusual or wrong: the general JSON parser then has the last word.
std::optional<Tables> read_tables(std::string_view json);

// Reads each number's shortest digits as a whole number, and scales that by a power of ten: two roundings.
Buffer<double> round_twice(std::span<const double> numbers);

}  // namespace tomak
