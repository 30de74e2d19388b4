// The walk over Clang's AST. Its declarations, statements, expressions and calls each have a file.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>

#include <deque>

#include "translate/lift/read/memory.hpp"

namespace safetile::detail::port::lifter {

class Reader {
 public:
  Reader(const clang::FunctionDecl& function, Kernel& kernel, const std::map<std::string, Type>& retyped)
      : function_(function), context_(function.getASTContext()), kernel_(kernel), memory_(kernel, retyped) {}

  void read();

 private:
  // One inlined call.
  struct Frame {
    const clang::FunctionDecl* function = nullptr;
    Pointer self = {};
    int return_label = -1;
    int break_label = -1;
    int continue_label = -1;
    std::optional<Pointer> result = {};  ///< Where `return` stores, if there is more than one way out.
    Value returned = {};
  };
  using Bindings = std::map<const clang::ValueDecl*, Pointer>;
  struct Closure {
    Bindings captures;
    Pointer self;
    int marker = -1;  ///< If its lambda was evaluated before: objects older than this one hold an earlier closure.
  };

  // declarations.cpp
  Type scalar_type(clang::QualType type);
  const Layout& layout_of(clang::QualType type);
  void add_fields(clang::QualType type, std::int64_t offset, const std::string& suffix, Layout& layout);
  std::int64_t offset_of(const clang::FieldDecl& field);
  std::int64_t pointee_size(clang::QualType pointer);
  Pointer add_tensor(const std::string& name, clang::QualType pointee, HostParameter host);
  void declare_parameter(const clang::ParmVarDecl& parameter, int number);
  void declare(const clang::VarDecl& variable);
  Pointer declare_shared(const clang::VarDecl& variable);
  Pointer declare_global(const clang::VarDecl& variable);
  Pointer address_of(const clang::ValueDecl& declaration);
  void locate(clang::SourceLocation location);
  bool is_users(clang::SourceLocation location) const;
  void hoist(Block statements);

  // statements.cpp
  void statement(const clang::Stmt* node);
  void compound(const clang::CompoundStmt& node);
  void if_statement(const clang::IfStmt& node);
  void loop(const clang::Expr* condition, const clang::Stmt* body, const clang::Expr* step, bool tests_first);
  void range_loop(const clang::CXXForRangeStmt& node);
  void switch_statement(const clang::SwitchStmt& node);
  void return_statement(const clang::ReturnStmt& node);
  void choose(const Expr& condition, const std::function<void()>& then, const std::function<void()>& otherwise);
  void scoped(int& label, const std::function<void()>& write);

  // expressions.cpp
  Value value(const clang::Expr* node);
  Expr scalar(const clang::Expr* node);
  Expr condition(const clang::Expr* node);
  Pointer pointer(const clang::Expr* node);
  Pointer address(const clang::Expr* node);
  Pointer chosen_address(const clang::ConditionalOperator& node);
  void discard(const clang::Expr* node);
  Value load(const Pointer& from, clang::QualType type);
  Pointer materialize(const Value& contents, clang::QualType type, const std::string& name = "value");
  Expr constant(const clang::Expr* node);
  Value conversion(const clang::CastExpr& node);
  Pointer base_address(Pointer object, const clang::CastExpr& node);
  Value unary(const clang::UnaryOperator& node);
  Value binary(const clang::BinaryOperator& node);
  Value pointer_arithmetic(const clang::BinaryOperator& node);
  Pointer update(const clang::Expr& node, Value* result);
  Value conditional(Expr chosen, const std::function<Value()>& a, const std::function<Value()>& b,
                    clang::QualType type);
  Value initializer_list(clang::QualType type, llvm::ArrayRef<clang::Expr*> parts, const clang::Expr* filler);

  // calls.cpp
  Value call(const clang::CallExpr& node);
  Value construct(const clang::CXXConstructExpr& node);
  Value closure(const clang::LambdaExpr& node);
  void check_closure(const clang::CXXRecordDecl* lambda, const Pointer& object);
  std::optional<Value> call_library(const clang::FunctionDecl& callee, const clang::CallExpr& node);
  Value inline_call(const clang::FunctionDecl& callee, const Pointer& self,
                    llvm::ArrayRef<const clang::Expr*> arguments);
  void initialize_members(const clang::CXXConstructorDecl& constructor);

  Frame& frame() { return frames_.back(); }

  const clang::FunctionDecl& function_;
  const clang::ASTContext& context_;
  Kernel& kernel_;
  Memory memory_;
  std::deque<Frame> frames_;
  Bindings bindings_;
  std::map<const clang::CXXRecordDecl*, Closure> closures_;
  std::map<const clang::Type*, Layout> layouts_;
  std::optional<Pointer> dynamic_shared_;
  Block hoisted_;  ///< What is declared once for the whole kernel, wherever the source has it.
  int labels_ = 0;
};

}  // namespace safetile::detail::port::lifter
