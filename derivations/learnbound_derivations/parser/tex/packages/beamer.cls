% The overlay commands are in defaults.tex.
\beamer@withoverlay\item \beamer@withoverlay\textbf \beamer@withoverlay\textit \beamer@withoverlay\emph
\NewDocumentCommand\frame{d<> o o}{\par\beamer@newframe{#1}{#2#3}} \def\endframe{\par}
