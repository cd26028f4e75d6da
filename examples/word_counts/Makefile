bench: bench.cpp src/split.cpp src/count.cpp src/words.h
	$(CXX) -O2 -std=c++17 -o $@ $(filter %.cpp,$^)
