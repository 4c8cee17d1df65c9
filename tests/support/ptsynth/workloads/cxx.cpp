// Irregular C++: virtual calls, maps, regular expressions and exceptions.  usage: cxx ROUNDS
// It makes up formulas, and then parses, prints, indexes and evaluates them.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

namespace
{

using Scope = std::map<std::string, long>;

struct Node {
	virtual ~Node() = default;
	virtual long evaluate(const Scope &scope) const = 0;
	virtual void print(std::ostream &out) const = 0;
};
using Tree = std::unique_ptr<Node>;

class Number : public Node
{
	long value;

      public:
	explicit Number(long number) : value(number)
	{
	}
	long evaluate(const Scope &) const override
	{
		return value;
	}
	void print(std::ostream &out) const override
	{
		out << value;
	}
};

class Variable : public Node
{
	std::string name;

      public:
	explicit Variable(std::string text) : name(std::move(text))
	{
	}
	long evaluate(const Scope &scope) const override
	{
		return scope.at(name);
	}
	void print(std::ostream &out) const override
	{
		out << name;
	}
};

struct Divide {
	long operator()(long dividend, long divisor) const
	{
		if (!divisor)
			throw std::domain_error("division by zero");
		return dividend / divisor;
	}
};

template <class Operation, char Sign> class Binary : public Node
{
	Tree left, right;

      public:
	Binary(Tree first, Tree second) : left(std::move(first)), right(std::move(second))
	{
	}
	long evaluate(const Scope &scope) const override
	{
		return Operation()(left->evaluate(scope), right->evaluate(scope)) % 1000003;
	}
	void print(std::ostream &out) const override
	{
		left->print(out);
		right->print(out << ' ');
		out << ' ' << Sign;
	}
};

template <class Operation, char Sign> Tree join(Tree left, Tree right)
{
	return std::make_unique<Binary<Operation, Sign>>(std::move(left), std::move(right));
}

class Workload
{
	std::mt19937 random{ 1 };
	const std::regex token{ "[a-z]+[0-9]*|[0-9]+|[-+*/^|]" };
	const std::regex pair{ "([a-z]+)([0-9]+) ([0-9]+) [-+]" };
	const std::unordered_map<char, std::function<Tree(Tree, Tree)>> operators{
		{ '+', join<std::plus<>, '+'> },       { '-', join<std::minus<>, '-'> },
		{ '*', join<std::multiplies<>, '*'> }, { '/', join<Divide, '/'> },
		{ '^', join<std::bit_xor<>, '^'> },    { '|', join<std::bit_or<>, '|'> },
	};
	Scope scope;
	std::unordered_map<std::string, unsigned> seen;
	std::multimap<long, std::string> results;
	unsigned failures = 0, matches = 0;

	std::string name()
	{
		static const char *const stems[] = { "x", "rate", "total", "width", "k", "offset" };

		return stems[random() % 6] + std::to_string(random() % 60);
	}

	std::string formula(unsigned depth)
	{
		if (!depth || random() % 5 == 0)
			return random() % 2 ? name() : std::to_string(random() % 500);
		std::string text = "+-*/^|"[random() % 6] + (" " + formula(depth - 1));

		return text + " " + formula(depth - 1);
	}

	Tree parse(std::sregex_iterator &next)
	{
		std::string word = (next++)->str();
		auto found = operators.find(word[0]);

		seen[word]++;
		if (found == operators.end() && word[0] <= '9')
			return std::make_unique<Number>(std::stol(word));
		if (found == operators.end())
			return std::make_unique<Variable>(word);
		Tree left = parse(next);

		return found->second(std::move(left), parse(next));
	}

	void trim()
	{
		std::vector<std::pair<std::string, unsigned>> words(seen.begin(), seen.end());

		std::sort(words.begin(), words.end(),
			  [](const auto &a, const auto &b) { return a.second > b.second; });
		for (size_t i = words.size() / 2; i < words.size(); i++)
			seen.erase(words[i].first);
		results.erase(results.begin(), results.lower_bound(long(random() % 100000)));
	}

      public:
	void report() const
	{
		std::printf("%u failures, %u matches\n", failures, matches);
	}

	void round()
	{
		std::string text = formula(4);
		std::sregex_iterator tokens(text.begin(), text.end(), token);
		Tree tree = parse(tokens);
		std::ostringstream postfix;

		tree->print(postfix);
		matches += std::regex_search(postfix.str(), pair);
		for (unsigned i = 0; i < 12; i++) {
			scope[name()] = long(random() % 1000);
			try {
				results.emplace(tree->evaluate(scope), text);
			} catch (const std::logic_error &) {
				failures++;
				break;
			}
		}
		if (random() % 8 == 0)
			scope.erase(name());
		if (random() % 64 == 0)
			trim();
	}
};

} // namespace

int main(int argc, char **argv)
try {
	Workload workload;

	for (int rounds = argc > 1 ? std::atoi(argv[1]) : 100; rounds > 0; rounds--)
		workload.round();
	workload.report();
	return 0;
} catch (const std::exception &error) {
	std::fprintf(stderr, "%s\n", error.what());
	return 1;
}
