#pragma once
#include <string>
#include <vector>

struct Count {
    std::string word;
    int times;
};

// The runs of ASCII letters, in lower case.
std::vector<std::string> split(const std::string& text);

// The `n` commonest words, the commonest first. Equals are in alphabetical order.
std::vector<Count> commonest(const std::string& text, size_t n);
