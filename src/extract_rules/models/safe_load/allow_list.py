"""The exact names that a saved model may use without `trust`. Nothing here is ever called."""


def _names(modules: dict[str, str]) -> frozenset[str]:
    return frozenset(f"{m}.{name}" for m, names in modules.items() for name in names.split())


PLAIN_CLASSES = _names(
    {
        "category_encoders.james_stein": "JamesSteinEncoder",
        "category_encoders.m_estimate": "MEstimateEncoder",
        "category_encoders.woe": "WOEEncoder",
        "category_encoders.one_hot": "OneHotEncoder",
        "category_encoders.ordinal": "OrdinalEncoder",
        "category_encoders.target_encoder": "TargetEncoder",
        "imblearn.ensemble._bagging": "BalancedBaggingClassifier",
        "imblearn.ensemble._easy_ensemble": "EasyEnsembleClassifier",
        "imblearn.ensemble._forest": "BalancedRandomForestClassifier",
        "imblearn.ensemble._weight_boosting": "RUSBoostClassifier",
        "imblearn.pipeline": "Pipeline",
        "lightgbm.sklearn": "LGBMClassifier LGBMRegressor",
        "xgboost.sklearn": "XGBClassifier XGBRFClassifier XGBRegressor XGBRFRegressor",
        "sklearn._loss.link": """HalfLogitLink IdentityLink Interval LogLink LogitLink
            MultinomialLogit""",
        "sklearn._loss.loss": """AbsoluteError ExponentialLoss HalfBinomialLoss HalfGammaLoss
            HalfMultinomialLoss HalfPoissonLoss HalfSquaredError HalfTweedieLoss
            HalfTweedieLossIdentity HuberLoss PinballLoss""",
        "sklearn.calibration": """CalibratedClassifierCV _CalibratedClassifier _SigmoidCalibration
            _TemperatureScaling""",
        "sklearn.compose._column_transformer": "ColumnTransformer",
        "sklearn.compose._target": "TransformedTargetRegressor",
        "sklearn.decomposition._pca": "PCA",
        "sklearn.decomposition._truncated_svd": "TruncatedSVD",
        "sklearn.discriminant_analysis": "LinearDiscriminantAnalysis QuadraticDiscriminantAnalysis",
        "sklearn.dummy": "DummyClassifier DummyRegressor",
        "sklearn.ensemble._bagging": "BaggingClassifier BaggingRegressor",
        "sklearn.ensemble._forest": """ExtraTreesClassifier ExtraTreesRegressor
            RandomForestClassifier RandomForestRegressor""",
        "sklearn.ensemble._gb": "GradientBoostingClassifier GradientBoostingRegressor",
        "sklearn.ensemble._hist_gradient_boosting.binning": "_BinMapper",
        "sklearn.ensemble._hist_gradient_boosting.gradient_boosting": """
            HistGradientBoostingClassifier HistGradientBoostingRegressor""",
        "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
        "sklearn.ensemble._stacking": "StackingClassifier StackingRegressor",
        "sklearn.ensemble._voting": "VotingClassifier VotingRegressor",
        "sklearn.ensemble._weight_boosting": "AdaBoostClassifier AdaBoostRegressor",
        "sklearn.feature_extraction.text": "CountVectorizer",
        "sklearn.feature_selection._from_model": "SelectFromModel",
        "sklearn.feature_selection._rfe": "RFE RFECV",
        "sklearn.feature_selection._sequential": "SequentialFeatureSelector",
        "sklearn.feature_selection._univariate_selection": """GenericUnivariateSelect SelectFdr
            SelectFpr SelectFwe SelectKBest SelectPercentile""",
        "sklearn.feature_selection._variance_threshold": "VarianceThreshold",
        "sklearn.frozen._frozen": "FrozenEstimator",
        "sklearn.impute._base": "MissingIndicator SimpleImputer",
        "sklearn.impute._knn": "KNNImputer",
        "sklearn.isotonic": "IsotonicRegression",
        "sklearn.linear_model._base": "LinearRegression",
        "sklearn.linear_model._bayes": "ARDRegression BayesianRidge",
        "sklearn.linear_model._coordinate_descent": "ElasticNet ElasticNetCV Lasso LassoCV",
        "sklearn.linear_model._glm.glm": "GammaRegressor PoissonRegressor TweedieRegressor",
        "sklearn.linear_model._huber": "HuberRegressor",
        "sklearn.linear_model._least_angle": "Lars LarsCV LassoLars LassoLarsCV LassoLarsIC",
        "sklearn.linear_model._logistic": "LogisticRegression LogisticRegressionCV",
        "sklearn.linear_model._passive_aggressive": """PassiveAggressiveClassifier
            PassiveAggressiveRegressor""",
        "sklearn.linear_model._perceptron": "Perceptron",
        "sklearn.linear_model._quantile": "QuantileRegressor",
        "sklearn.linear_model._ridge": "Ridge RidgeCV RidgeClassifier RidgeClassifierCV",
        "sklearn.linear_model._stochastic_gradient": "SGDClassifier SGDRegressor",
        "sklearn.metrics._scorer": "_CurveScorer",
        "sklearn.model_selection._classification_threshold": """FixedThresholdClassifier
            TunedThresholdClassifierCV""",
        "sklearn.model_selection._search": "GridSearchCV RandomizedSearchCV",
        "sklearn.model_selection._search_successive_halving": """HalvingGridSearchCV
            HalvingRandomSearchCV""",
        "sklearn.multiclass": "OneVsOneClassifier OneVsRestClassifier",
        "sklearn.naive_bayes": "BernoulliNB CategoricalNB ComplementNB GaussianNB MultinomialNB",
        "sklearn.neighbors._classification": "KNeighborsClassifier RadiusNeighborsClassifier",
        "sklearn.neighbors._nearest_centroid": "NearestCentroid",
        "sklearn.neighbors._regression": "KNeighborsRegressor RadiusNeighborsRegressor",
        "sklearn.neural_network._multilayer_perceptron": "MLPClassifier MLPRegressor",
        "sklearn.pipeline": "FeatureUnion Pipeline",
        "sklearn.preprocessing._data": """Binarizer MaxAbsScaler MinMaxScaler Normalizer
            PowerTransformer QuantileTransformer RobustScaler StandardScaler""",
        "sklearn.preprocessing._discretization": "KBinsDiscretizer",
        "sklearn.preprocessing._encoders": "OneHotEncoder OrdinalEncoder",
        "sklearn.preprocessing._function_transformer": "FunctionTransformer",
        "sklearn.preprocessing._label": "LabelBinarizer LabelEncoder",
        "sklearn.preprocessing._polynomial": "PolynomialFeatures",
        "sklearn.preprocessing._target_encoder": "TargetEncoder",
        "sklearn.svm._classes": "LinearSVC LinearSVR NuSVC NuSVR SVC SVR",
        "sklearn.tree._classes": """DecisionTreeClassifier DecisionTreeRegressor
            ExtraTreeClassifier ExtraTreeRegressor""",
    }
)
"""Classes whose instances are nothing but their attributes."""

VALUES = _names(
    {
        "builtins": "bool float int object str",
        "numpy": """bool bool_ float16 float32 float64 int8 int16 int32 int64 object_ str_ uint8
            uint16 uint32 uint64 absolute exp expm1 log log10 log1p log2 sqrt square""",
        "pandas": "NA",
    }
)
"""Types, constants and arithmetic that an estimator may hold as a parameter."""

PANDAS_VALUES = _names(
    {
        "pandas": "CategoricalDtype DataFrame Interval Series",
        "pandas._libs.interval": "Interval",
        "pandas.core.dtypes.dtypes": "CategoricalDtype",
        "pandas.core.frame": "DataFrame",
        "pandas.core.series": "Series",
    }
)
"""What encoders keep their categories in."""

DATA = PANDAS_VALUES | _names(
    {
        "_codecs": "encode",
        "builtins": "bytearray bytes dict frozenset list range set slice tuple",
        "catboost.core": "CatBoost CatBoostClassifier CatBoostRegressor",
        "collections": "OrderedDict defaultdict",
        "copyreg": "_reconstructor",
        "functools": "partial",
        "joblib.numpy_pickle": "NumpyArrayWrapper",
        "lightgbm.basic": "Booster",
        "numpy": "dtype ndarray",
        "numpy._core.multiarray": "_reconstruct scalar",
        "numpy._core.numeric": "_frombuffer",
        "scipy.sparse._csr": "csr_array csr_matrix",
        "sklearn.tree._tree": "Tree",
        "sklearn.utils._bunch": "Bunch",
        "xgboost.core": "Booster",
    }
)
"""Containers, arrays and trees, each of which we rebuild ourselves."""

_COMPILED_LOSSES = """CyAbsoluteError CyExponentialLoss CyHalfBinomialLoss CyHalfGammaLoss
    CyHalfMultinomialLoss CyHalfPoissonLoss CyHalfSquaredError CyHalfTweedieLoss
    CyHalfTweedieLossIdentity CyHuberLoss CyPinballLoss"""
_LOSSES = _COMPILED_LOSSES + "".join(f" __pyx_unpickle_{name}" for name in _COMPILED_LOSSES.split())

SAMPLERS = _names(
    {
        "imblearn.base": "FunctionSampler",
        "imblearn.combine._smote_enn": "SMOTEENN",
        "imblearn.combine._smote_tomek": "SMOTETomek",
        "imblearn.over_sampling._adasyn": "ADASYN",
        "imblearn.over_sampling._random_over_sampler": "RandomOverSampler",
        "imblearn.over_sampling._smote.base": "SMOTE SMOTEN SMOTENC",
        "imblearn.over_sampling._smote.cluster": "KMeansSMOTE",
        "imblearn.over_sampling._smote.filter": "BorderlineSMOTE SVMSMOTE",
        "imblearn.under_sampling._prototype_generation._cluster_centroids": "ClusterCentroids",
        **{
            f"imblearn.under_sampling._prototype_selection.{module}": names
            for module, names in {
                "_condensed_nearest_neighbour": "CondensedNearestNeighbour",
                "_edited_nearest_neighbours": """AllKNN EditedNearestNeighbours
                    RepeatedEditedNearestNeighbours""",
                "_instance_hardness_threshold": "InstanceHardnessThreshold",
                "_nearmiss": "NearMiss",
                "_neighbourhood_cleaning_rule": "NeighbourhoodCleaningRule",
                "_one_sided_selection": "OneSidedSelection",
                "_random_under_sampler": "RandomUnderSampler",
                "_tomek_links": "TomekLinks",
            }.items()
        },
    }
)
"""The steps that imbalanced-learn's Pipeline skips when it predicts."""

UNUSED = SAMPLERS | _names(
    {
        "_loss": _LOSSES,
        # SciPy's discrete distributions, as a randomised search holds them, name these two.
        "builtins": "getattr",
        "numpy": "vectorize",
        "datetime": "date datetime timedelta timezone",
        "joblib._store_backends": "FileSystemStoreBackend",
        "joblib.memory": "Memory",
        "numpy.ma": "MaskedArray",
        "numpy.ma.core": "MaskedArray _mareconstruct",
        "numpy.random._generator": "Generator",
        "numpy.random._mt19937": "MT19937",
        "numpy.random._pcg64": "PCG64",
        "numpy.random._pickle": "__bit_generator_ctor __generator_ctor __randomstate_ctor",
        "numpy.random.bit_generator": "SeedSequence __pyx_unpickle_SeedSequence",
        "numpy.random.mtrand": "RandomState",
        "pandas": "BooleanDtype Float64Dtype Index Int64Dtype IntervalIndex RangeIndex StringDtype",
        "pandas._libs.internals": "_unpickle_block",
        "pandas.core.indexes.interval": "IntervalIndex _new_IntervalIndex",
        "pandas.core.internals.managers": "BlockManager SingleBlockManager",
        "pandas._libs.arrays": "__pyx_unpickle_NDArrayBacked",
        "pandas.arrays": "ArrowStringArray StringArray",
        "pandas.core.indexes.base": "Index _new_Index",
        "pandas.core.indexes.range": "RangeIndex",
        "pyarrow.lib": "_restore_array chunked_array py_buffer type_for_alias",
        "scipy.stats._continuous_distns": """beta_gen expon_gen norm_gen reciprocal_gen
            truncnorm_gen uniform_gen""",
        "scipy.stats._discrete_distns": "poisson_gen randint_gen",
        "scipy.stats._distn_infrastructure": "rv_continuous_frozen rv_discrete_frozen",
        "sklearn._loss._loss": _LOSSES,
        "sklearn.cluster._kmeans": "KMeans MiniBatchKMeans",
        "sklearn.compose._column_transformer": "_RemainderColsList make_column_selector",
        "sklearn.ensemble._gb_losses": """BinomialDeviance ExponentialLoss LeastSquaresError
            MultinomialDeviance""",
        "sklearn.feature_selection._mutual_info": "mutual_info_classif",
        "sklearn.feature_selection._univariate_selection": "chi2 f_classif",
        "sklearn.linear_model._sgd_fast": """EpsilonInsensitive Hinge ModifiedHuber
            SquaredEpsilonInsensitive SquaredHinge""",
        "sklearn.metrics._classification": """accuracy_score balanced_accuracy_score
            brier_score_loss cohen_kappa_score f1_score fbeta_score jaccard_score log_loss
            matthews_corrcoef precision_score recall_score""",
        "sklearn.metrics._dist_metrics": """ChebyshevDistance64 EuclideanDistance64
            ManhattanDistance64 MinkowskiDistance64 newObj""",
        "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
        "sklearn.metrics._regression": """explained_variance_score mean_absolute_error
            mean_absolute_percentage_error mean_gamma_deviance mean_poisson_deviance
            mean_squared_error mean_squared_log_error median_absolute_error r2_score
            root_mean_squared_error root_mean_squared_log_error""",
        "sklearn.metrics._scorer": """_MultimetricScorer _PassthroughScorer _PredictScorer
            _ProbaScorer _Scorer _ThresholdScorer _passthrough_scorer""",
        "sklearn.model_selection._split": """GroupKFold KFold LeaveOneOut PredefinedSplit
            RepeatedKFold RepeatedStratifiedKFold ShuffleSplit StratifiedGroupKFold StratifiedKFold
            StratifiedShuffleSplit TimeSeriesSplit""",
        "sklearn.neighbors._ball_tree": "BallTree newObj",
        "sklearn.neighbors._kd_tree": "KDTree newObj",
        "sklearn.neighbors._unsupervised": "NearestNeighbors",
        "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
        "sklearn.utils._metadata_requests": "MetadataRequest MethodMetadataRequest",
        "sklearn.utils.validation": "check_array",
        "xgboost.compat": "XGBoostLabelEncoder",
        "xgboost.callback": "EarlyStopping EvaluationMonitor",
    }
)
"""What only fitting needs. It may be named, and is left out."""

ALLOWED = PLAIN_CLASSES | VALUES | DATA | UNUSED
