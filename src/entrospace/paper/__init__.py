"""The study's report: chapters, sweep figures, rankings and LaTeX tables."""
