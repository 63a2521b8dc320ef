\newif\ifstandalone \standalonetrue
