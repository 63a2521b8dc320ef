% The solution environments are typeset only while answers are printed.
\newif\ifprintanswers
\def\printanswerstrue{\let\ifprintanswers\iftrue\let\exam@solution\relax}
\def\printanswersfalse{\let\ifprintanswers\iffalse\let\exam@solution\verbatim}
\let\printanswers\printanswerstrue \let\noprintanswers\printanswersfalse \noprintanswers
\def\exam@environment#1{\@namedef{#1}{\exam@solution}\@namedef{end#1}{}}
\exam@environment{solution} \exam@environment{solutionorbox} \exam@environment{solutionorlines}
\exam@environment{solutionordottedlines} \exam@environment{solutionorgrid}
\DeclareOption{answers}{\printanswers} \ProcessOptions
