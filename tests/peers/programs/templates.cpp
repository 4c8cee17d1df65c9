// Deep inline chains: containers, algorithms, lambdas, local classes and recursive templates.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace shapes
{
template <int N, class F> void unroll(F &&step)
{
	if constexpr (N > 0) {
		step(N);
		unroll<N - 1>(step);
	}
}

template <class Key, class Value> struct Index {
	std::map<Key, std::vector<Value>> rows;

	template <class Less> void sort(Less less)
	{
		for (auto &row : rows)
			std::sort(row.second.begin(), row.second.end(), less);
	}
};
} // namespace shapes

int main(int count, char **)
{
	struct Length {
		size_t operator()(int value) const
		{
			return std::to_string(value).size();
		}
		size_t operator()(const std::string &text) const
		{
			return text.size();
		}
	};
	using Cell = std::variant<int, std::string>;
	shapes::Index<std::string, Cell> index;
	std::function<size_t(const Cell &)> length = [](const Cell &cell) {
		return std::visit(Length(), cell);
	};

	shapes::unroll<4>([&](int n) { index.rows[std::to_string(n % count)].emplace_back(n); });
	index.sort([&](const Cell &a, const Cell &b) { return length(a) < length(b); });
	std::printf("%zu\n", index.rows.size());
}
