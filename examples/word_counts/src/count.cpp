#include "words.h"

// EVOLVE-BLOCK-START
#include <algorithm>

std::vector<Count> commonest(const std::string& text, size_t n) {
    std::vector<Count> counts;
    for (const std::string& word : split(text)) {
        size_t at = 0;
        while (at < counts.size() && counts[at].word != word) at++;
        if (at == counts.size()) counts.push_back({word, 0});
        counts[at].times++;
    }
    std::sort(counts.begin(), counts.end(), [](const Count& a, const Count& b) {
        return a.times != b.times ? a.times > b.times : a.word < b.word;
    });
    counts.resize(std::min(n, counts.size()));
    return counts;
}
// EVOLVE-BLOCK-END
