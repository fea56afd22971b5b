// A tiled Cholesky factorisation with OpenMP tasks, run 5 times. The argument is the tiles on a
// side.
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

constexpr int side = 48;

struct Tile {
  double at[side][side];
};

static void factor(Tile &a) {
  for (int j = 0; j < side; j++) {
    for (int i = j; i < side; i++)
      for (int k = 0; k < j; k++) a.at[i][j] -= a.at[i][k] * a.at[j][k];
    const double pivot = std::sqrt(a.at[j][j]);
    for (int i = j; i < side; i++) a.at[i][j] /= pivot;
  }
}

static void solve(const Tile &diagonal, Tile &a) {
  for (auto &row : a.at)
    for (int j = 0; j < side; j++) {
      for (int k = 0; k < j; k++) row[j] -= row[k] * diagonal.at[j][k];
      row[j] /= diagonal.at[j][j];
    }
}

static void update(const Tile &left, const Tile &right, Tile &a) {
  for (int i = 0; i < side; i++)
    for (int j = 0; j < side; j++)
      for (int k = 0; k < side; k++) a.at[i][j] -= left.at[i][k] * right.at[j][k];
}

static void cholesky(Tile *tiles, int n) {
#pragma omp parallel
#pragma omp single
  for (int k = 0; k < n; k++) {
#pragma omp task depend(inout : tiles[k * n + k]) // factor
    factor(tiles[k * n + k]);
    for (int i = k + 1; i < n; i++) {
#pragma omp task depend(in : tiles[k * n + k]) depend(inout : tiles[i * n + k]) // solve
      solve(tiles[k * n + k], tiles[i * n + k]);
    }
    for (int i = k + 1; i < n; i++)
      for (int j = k + 1; j <= i; j++) {
#pragma omp task depend(in : tiles[i * n + k], tiles[j * n + k]) depend(inout : tiles[i * n + j])
        update(tiles[i * n + k], tiles[j * n + k], tiles[i * n + j]);
      }
  }
}

int main(int count, char **arguments) {
  const int n = count > 1 ? std::stoi(arguments[1]) : 4;
  std::vector<Tile> tiles(static_cast<size_t>(n) * n);
  for (int run = 0; run < 5; run++) {
    // The matrix min(row, column) + 1, whose factor is all ones.
    for (int row = 0; row < n * side; row++)
      for (int column = 0; column < n * side; column++)
        tiles[row / side * n + column / side].at[row % side][column % side] =
            std::fmin(row, column) + 1;
    cholesky(tiles.data(), n);
  }
  printf("the last element is %.3f\n", tiles.back().at[side - 1][side - 1]);
}
