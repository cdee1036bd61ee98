"""Problems with data: parameters as named arrays, losses over rows, and minibatches."""
