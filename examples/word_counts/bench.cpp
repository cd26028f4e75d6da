// Tests the library, and then prints the seconds that it takes on 50,000 words.
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "src/words.h"

static double now() {
    timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static void test() {
    assert(split("").empty());
    assert((split("It's 2 LATE") == std::vector<std::string>{"it", "s", "late"}));
    auto top = commonest("c b a B c d", 3);
    assert(top.size() == 3 && top[0].word == "b" && top[1].word == "c" && top[2].word == "a");
    assert(top[0].times == 2 && top[2].times == 1);
    assert(commonest("a", 5).size() == 1);
}

int main() {
    test();
    const int kinds = 26 * 26;
    int times[kinds] = {}, most = 0;
    std::string text;
    srand(time(nullptr));  // a fresh text, so that no answer can be remembered
    for (int i = 0; i < 50000; i++) {
        int kind = rand() % kinds;
        text += std::string("Word") + char('a' + kind / 26) + char('a' + kind % 26) + ", ";
        if (++times[kind] > most) most = times[kind];
    }
    double began = now();
    auto top = commonest(text, 10);
    double seconds = now() - began;
    assert(top.size() == 10 && top[0].times == most);
    for (const Count& c : top) assert(c.times == times[(c.word[4] - 'a') * 26 + c.word[5] - 'a']);
    printf("%.6f\n", seconds);
}
