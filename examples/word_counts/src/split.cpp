#include "words.h"

// EVOLVE-BLOCK-START
#include <cctype>

std::vector<std::string> split(const std::string& text) {
    std::vector<std::string> words;
    std::string word;
    for (unsigned char c : text + " ") {
        if (std::isalpha(c)) {
            word = word + static_cast<char>(std::tolower(c));
        } else if (!word.empty()) {
            words.push_back(word);
            word = "";
        }
    }
    return words;
}
// EVOLVE-BLOCK-END
