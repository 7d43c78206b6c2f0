//! Figures across consumers.
