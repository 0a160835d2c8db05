#include "engine/motion/piecewise_affine.h"

#include <Eigen/Geometry>
#include <Eigen/LU>
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <queue>
#include <utility>

#include "engine/core/parallel.h"
#include "engine/core/quantile.h"
#include "engine/core/random.h"
#include "engine/mrf/adjacency.h"
#include "engine/mrf/flow_network.h"

namespace gibbs::motion {
namespace {

// Fitted on the driving, indoor and motion sets.
constexpr float kLeastAffinity = 0.2F;  // w at the strongest contrast.
constexpr double kBoundaryReach = 0.6;  // In cells: functions are compared so far from it.
constexpr float kRounding = 0.1F;       // Of the absolute value's corner, in tolerances.
constexpr int kAdjustments = 2;         // After each round of moves.
// In square pixels: matches that spread over less than this hardly change a slope.
constexpr float kOfferInertia = 4;
constexpr float kAdjustInertia = 0.1F;
constexpr std::array kBlockSides = {3, 8, 2, 5, 14, 4};  // In cells.

constexpr int kMostMatches = 24;  // Of a segment; more are thinned.
constexpr float kCapacityUnit = 1.0F / 64;

using Lanes = Eigen::Array<float, kMostMatches, 1>;

// The value at `origin` takes the place of that at (0, 0).
AffineFunction About(AffineFunction function, const Eigen::Vector2f& origin) {
  function.col(2) += function.leftCols<2>() * origin;
  return function;
}

// The normal equations of a weighted least-squares fit, in positions from some origin.
struct LeastSquares {
  // The same from an origin that lies `offset` before this one.
  LeastSquares Moved(const Eigen::Vector2f& offset) const {
    Eigen::Matrix3f move = Eigen::Matrix3f::Identity();
    move.topRightCorner<2, 1>() = offset;
    return {move * normal * move.transpose(), pull * move.transpose()};
  }
  LeastSquares& operator+=(const LeastSquares& other) {
    normal += other.normal;
    pull += other.pull;
    return *this;
  }
  // The change of a function. Slopes that the data hardly fix stay as they are.
  AffineFunction Solve(float inertia) const {
    Eigen::Matrix3d damped = normal.cast<double>();
    damped.diagonal() += Eigen::Vector3d(inertia, inertia, 1e-4) * (normal(2, 2) + 1e-6);
    return (pull.cast<double>() * damped.inverse()).cast<float>();
  }

  Eigen::Matrix3f normal = Eigen::Matrix3f::Zero();
  AffineFunction pull = AffineFunction::Zero();
};

// One segment's matches, at positions from its centre. Unused lanes weigh nothing.
struct Evidence {
  std::array<Lanes, 2> Residuals(const AffineFunction& function) const {
    const AffineFunction f = About(function, centre);
    return {u - (f(0, 0) * x + f(0, 1) * y + f(0, 2)), v - (f(1, 0) * x + f(1, 1) * y + f(1, 2))};
  }
  float Cost(const AffineFunction& function, float tolerance) const {
    if (count == 0) return 0;
    const auto [du, dv] = Residuals(function);
    return (weight * (du.square() + dv.square()).sqrt().min(tolerance)).sum();
  }
  // Of the parabolas that touch the cost at this function.
  LeastSquares Linearize(const AffineFunction& function, float tolerance) const {
    if (count == 0) return {};
    const auto [du, dv] = Residuals(function);
    const Lanes size = (du.square() + dv.square()).sqrt();
    const Lanes w =
        weight * (1e6F * (tolerance - size)).max(0).min(1) / size.max(kRounding * tolerance);
    const Lanes wx = w * x;
    const Lanes wy = w * y;
    const float xy = (wx * y).sum();
    return {Eigen::Matrix3f{{(wx * x).sum(), xy, wx.sum()},
                            {xy, (wy * y).sum(), wy.sum()},
                            {wx.sum(), wy.sum(), w.sum()}},
            AffineFunction{{(wx * du).sum(), (wy * du).sum(), (w * du).sum()},
                           {(wx * dv).sum(), (wy * dv).sum(), (w * dv).sum()}}};
  }

  Lanes x = Lanes::Zero(), y = x, u = x, v = x, weight = x;
  Eigen::Vector2f centre;
  int count = 0;
};

std::vector<Evidence> Gather(const Segments& segments, const std::vector<Match>& matches) {
  std::vector<int> totals(segments.count());
  for (const Match& match : matches) ++totals[segments.index.Row(match.y)[match.x]];
  std::vector<Evidence> all(segments.count());
  for (int index = 0; index < segments.count(); ++index)
    all[index].centre = segments.centres[index];
  std::vector<int> seen(segments.count());
  for (const Match& match : matches) {
    const int index = segments.index.Row(match.y)[match.x];
    Evidence& own = all[index];
    const int kept = std::min(kMostMatches, totals[index]);
    if (seen[index]++ * kept < own.count * totals[index] || own.count == kept) continue;
    own.x[own.count] = static_cast<float>(match.x) - own.centre.x();
    own.y[own.count] = static_cast<float>(match.y) - own.centre.y();
    own.u[own.count] = match.value.x();
    own.v[own.count] = match.value.y();
    own.weight[own.count++] =
        match.weight * static_cast<float>(totals[index]) / static_cast<float>(kept);
  }
  return all;
}

// Calls `use(index)` for each of so many small pieces of work, in parallel.
template <class Use>
void ForEach(size_t count, Use use) {
  ForEachRow({1, static_cast<int>(count)}, 64, use);
}

// An iteration is one round of moves.
class AffineSolver final : public Solver {
 public:
  AffineSolver(const Segments& segments, const std::vector<Match>& matches,
               const AffineFitOptions& options)
      : segments_(segments),
        options_(options),
        evidence_(Gather(segments, matches)),
        adjacency_(segments.count(), segments.edges),
        network_(mrf::MakeGraphFlow(segments.count(), segments.edges)),
        random_(options.seed),
        functions_(segments.count(), AffineFunction::Zero()) {
    const auto reach = static_cast<float>(std::pow(kBoundaryReach * segments.side, 2));
    for (const Segments::Boundary& boundary : segments.boundaries) {
      const float affinity =
          std::lerp(kLeastAffinity, 1.0F, std::exp(-boundary.contrast / options.contrast));
      links_.push_back({options.smoothness * boundary.length * affinity, boundary.centre,
                        boundary.spread + reach * Eigen::Matrix2f::Identity()});
    }
    Start();
  }

  int Step(int /*most*/) override {
    for (const int side : kBlockSides) Fuse(Propose(side));
    for (int sweep = 0; sweep < kAdjustments; ++sweep) Adjust();
    return 1;
  }

  Measurement Measure() override {
    Measurement energy;
    for (int index = 0; index < segments_.count(); ++index)
      energy.data_energy += evidence_[index].Cost(functions_[index], options_.tolerance);
    for (int edge = 0; const auto [first, second] : segments_.edges)
      energy.prior_energy += Cost(links_[edge++], functions_[first], functions_[second]);
    return energy;
  }

  Image Preview() const override {
    Image cells(segments_.grid, 2);
    for (int index = 0; index < segments_.count(); ++index) {
      for (const int part : {0, 1})
        cells.Row(index / cells.width(), part)[index % cells.width()] =
            About(functions_[index], segments_.centres[index])(part, 2);
    }
    return Thumbnail(cells, std::identity());
  }

  std::vector<AffineFunction>& functions() { return functions_; }

 private:
  struct Link {
    float Distance(const AffineFunction& a, const AffineFunction& b) const {
      const AffineFunction gap = a - b;
      const Eigen::Vector2f across = gap.col(0);
      const Eigen::Vector2f down = gap.col(1);
      return std::sqrt((across * centre.x() + down * centre.y() + gap.col(2)).squaredNorm() +
                       spread(0, 0) * across.squaredNorm() + spread(1, 1) * down.squaredNorm() +
                       2 * spread(0, 1) * across.dot(down));
    }

    float weight;
    Eigen::Vector2f centre;
    Eigen::Matrix2f spread;
  };

  float Cost(const Link& link, const AffineFunction& a, const AffineFunction& b) const {
    return link.weight * std::min(link.Distance(a, b), options_.jump);
  }

  // A segment starts with a fit to its own matches. One with too few copies the nearest fit, along
  // paths that avoid strong contrast.
  void Start() {
    constexpr int kLeastMatches = 3;
    ForEach(functions_.size(), [&](int index) {
      const Evidence& own = evidence_[index];
      std::vector<float> us(own.u.begin(), own.u.begin() + own.count);
      std::vector<float> vs(own.v.begin(), own.v.begin() + own.count);
      functions_[index].col(2) << Quantile(us, 0.5), Quantile(vs, 0.5);
      for (const float widen : {3.0F, 2.0F, 1.0F})
        functions_[index] += About(
            own.Linearize(functions_[index], widen * options_.tolerance).Solve(1), -own.centre);
    });
    std::vector<float> distances(functions_.size(), INFINITY);
    std::priority_queue<std::pair<float, int>> nearest;  // By negated distance.
    for (int index = 0; index < segments_.count(); ++index) {
      if (evidence_[index].count >= kLeastMatches) nearest.emplace(distances[index] = 0, index);
    }
    while (!nearest.empty()) {
      const int index = nearest.top().second;
      nearest.pop();
      for (const mrf::Adjacency::Link& link : adjacency_.Of(index)) {
        const float distance =
            distances[index] + 1 + segments_.boundaries[link.edge].contrast / options_.contrast;
        if (distance >= distances[link.neighbor]) continue;
        functions_[link.neighbor] = functions_[index];
        nearest.emplace(-(distances[link.neighbor] = distance), link.neighbor);
      }
    }
  }

  // For each block of a randomly shifted grid, the function of a random member, refitted to the
  // matches of the block that agree with it.
  std::vector<AffineFunction> Propose(int side) {
    const RandomStream random = random_.Fork(moves_++);
    const Extent grid = segments_.grid;
    const Point shift{static_cast<int>(random.Bits(0) % side),
                      static_cast<int>(random.Bits(1) % side)};
    const Extent blocks{DivideRoundingUp(grid.width + shift.x, side),
                        DivideRoundingUp(grid.height + shift.y, side)};
    std::vector<AffineFunction> offers(functions_.size());
    ForEachRow(blocks, 64 * side * side, [&](int row) {
      std::vector<int> members;
      for (int column = 0; column < blocks.width; ++column) {
        members.clear();
        const Point corner{column * side - shift.x, row * side - shift.y};
        for (int y = std::max(0, corner.y); y < std::min(grid.height, corner.y + side); ++y) {
          for (int x = std::max(0, corner.x); x < std::min(grid.width, corner.x + side); ++x)
            members.push_back(y * grid.width + x);
        }
        const int donor = members[random.Bits(2 + row * blocks.width + column) % members.size()];
        const Eigen::Vector2f origin = segments_.centres[donor];
        LeastSquares sums;
        for (const int member : members)
          sums += evidence_[member]
                      .Linearize(functions_[donor], options_.tolerance)
                      .Moved(segments_.centres[member] - origin);
        const AffineFunction offer = functions_[donor] + About(sums.Solve(kOfferInertia), -origin);
        for (const int member : members) offers[member] = offer;
      }
    });
    return offers;
  }

  // Each segment keeps its function or takes its offer. Between blocks an edge may not be
  // submodular; its mixed choices then cost more than they should, so the energy still falls.
  void Fuse(const std::vector<AffineFunction>& offers) {
    const auto whole = [](float cost) { return static_cast<int64_t>(cost / kCapacityUnit); };
    int64_t* gains = network_->Excess(0);
    int64_t* forward = network_->Forward(0, 0);
    int64_t* backward = network_->Backward(0, 0);
    std::vector<std::array<float, 2>> edge_gains(links_.size());
    ForEach(links_.size(), [&](int edge) {
      const auto [a, b] = segments_.edges[edge];
      const float neither = Cost(links_[edge], functions_[a], functions_[b]);
      const float first = Cost(links_[edge], offers[a], functions_[b]);
      const float second = Cost(links_[edge], functions_[a], offers[b]);
      const float both = Cost(links_[edge], offers[a], offers[b]);
      edge_gains[edge] = {(neither - both + second - first) / 2,
                          (neither - both + first - second) / 2};
      forward[edge] = backward[edge] = whole(std::max(0.0F, first + second - neither - both) / 2);
    });
    ForEach(offers.size(), [&](int index) {
      float gain = evidence_[index].Cost(functions_[index], options_.tolerance) -
                   evidence_[index].Cost(offers[index], options_.tolerance);
      for (const mrf::Adjacency::Link& link : adjacency_.Of(index))
        gain += edge_gains[link.edge][link.is_second ? 1 : 0];
      gains[index] = whole(gain) - 1;  // Rounding must not make a loss look like a gain.
    });
    if (!network_->Solve({})) return;
    const uint64_t* takers = network_->SourceSide(0);
    for (size_t index = 0; index < offers.size(); ++index) {
      if ((takers[index / 64] >> (index % 64) & 1) != 0) functions_[index] = offers[index];
    }
  }

  // One reweighted least-squares step for each segment in turn, kept if it lowers the energy.
  void Adjust() {
    constexpr int kApart = 4;  // Rows of cells so far apart share no boundary.
    const Extent grid = segments_.grid;
    for (int phase = 0; phase < kApart; ++phase) {
      ParallelFor(DivideRoundingUp(grid.height - phase, kApart), [&](int row) {
        for (int x = 0; x < grid.width; ++x) Adjust((kApart * row + phase) * grid.width + x);
      });
    }
  }

  void Adjust(int index) {
    const Evidence& own = evidence_[index];
    AffineFunction& function = functions_[index];
    LeastSquares sums = own.Linearize(function, options_.tolerance);
    float gain = own.Cost(function, options_.tolerance);
    for (const mrf::Adjacency::Link& side : adjacency_.Of(index)) {
      const Link& link = links_[side.edge];
      const float distance = link.Distance(function, functions_[side.neighbor]);
      gain += link.weight * std::min(distance, options_.jump);
      if (distance >= options_.jump) continue;
      const Eigen::Vector3f place = (link.centre - own.centre).homogeneous();
      Eigen::Matrix3f moments = place * place.transpose();
      moments.topLeftCorner<2, 2>() += link.spread;
      moments *= link.weight / std::max(distance, kRounding * options_.tolerance);
      sums += {moments, About(functions_[side.neighbor] - function, own.centre) * moments};
    }
    const AffineFunction adjusted = function + About(sums.Solve(kAdjustInertia), -own.centre);
    gain -= own.Cost(adjusted, options_.tolerance);
    for (const mrf::Adjacency::Link& side : adjacency_.Of(index))
      gain -= Cost(links_[side.edge], adjusted, functions_[side.neighbor]);
    if (gain > 0) function = adjusted;
  }

  const Segments& segments_;
  AffineFitOptions options_;
  std::vector<Evidence> evidence_;
  std::vector<Link> links_;
  mrf::Adjacency adjacency_;
  std::unique_ptr<mrf::FlowNetwork<int64_t>> network_;
  RandomStream random_;
  uint64_t moves_ = 0;
  std::vector<AffineFunction> functions_;
};

}  // namespace

AffineFit FitPiecewiseAffine(const Segments& segments, const std::vector<Match>& matches,
                             const AffineFitOptions& options, std::string_view stage,
                             RunControl& control) {
  AffineSolver solver(segments, matches, options);
  const SolveSummary summary = Drive(solver, {.max_iterations = options.rounds}, stage, control);
  return {std::move(solver.functions()), summary};
}

Image Render(const Segments& segments, const std::vector<AffineFunction>& functions, int channels) {
  Image values(segments.index.extent(), channels);
  ForEachRow(values.extent(), 2 * channels, [&](int y) {
    const int32_t* indices = segments.index.Row(y);
    for (int part = 0; part < channels; ++part) {
      float* to = values.Row(y, part);
      for (int x = 0, width = values.width(); x < width; ++x) {
        const AffineFunction& f = functions[indices[x]];
        to[x] =
            f(part, 0) * static_cast<float>(x) + f(part, 1) * static_cast<float>(y) + f(part, 2);
      }
    }
  });
  return values;
}

double PiecewiseAffineBytes(Extent extent, int side, double matches) {
  // The links and the network take less than the segments' boundaries may.
  const double segments =
      1.0 * DivideRoundingUp(extent.width, side) * DivideRoundingUp(extent.height, side);
  return 2 * SegmentsBytes(extent, side) + 2 * sizeof(Evidence) * segments +
         2 * sizeof(Match) * matches;
}

}  // namespace gibbs::motion
